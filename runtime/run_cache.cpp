#include "runtime/run_cache.h"

#include "ir/fields.h"

namespace xhs::runtime {

std::shared_ptr<const Run> RunCache::run(passes::Binding& binding, Object& workload) {
  const Hash key = mix(binding.system() != nullptr ? fingerprint(*binding.system()) : 0, fingerprint(workload));
  std::promise<Entry> promise;
  std::unique_lock lock(mutex_);
  const auto [entry, first] = entries_.try_emplace(key, promise.get_future().share());
  const std::shared_future<Entry> future = entry->second;
  lock.unlock();
  // A failure is not shared: its message names the point that met it.
  if (!first && future.get().run != nullptr) return future.get().run;
  try {
    auto run = std::make_shared<const Run>(run_workload({binding, workload, options_}));
    promise.set_value({run});
    return run;
  } catch (...) {
    promise.set_value({});
    throw;
  }
}

}  // namespace xhs::runtime
