// Runs of workloads, remembered by the content of the system and the workload. Any number of threads may share one.
#pragma once

#include <future>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "passes/binding/binding.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {

/// Keeps runs beyond this process. Calls may come from several threads at once.
class RunStore {
 public:
  virtual ~RunStore() = default;
  virtual std::optional<std::string> get(Hash key) = 0;
  virtual void put(Hash key, std::string record) = 0;
};

/// Equal for machines that differ only in what they cost.
Hash hash_of_performance(passes::BuiltSystem system);

/// Advice is worth its time only for a design that is shown: see Options::advises.
enum class Advice : bool { Withheld, Given };

class RunCache {
 public:
  explicit RunCache(Options options, RunStore* store = nullptr) : options_(options), store_(store) {}
  const Options& options() const { return options_; }
  RunStore* store() const { return store_; }

  /// The workload under its best plan, with no requirement steering it. Throws a Failure. A run that was made with
  /// advice also serves those who want none.
  std::shared_ptr<const Run> run(passes::Binding& binding, Object& workload, Advice advice = Advice::Given);
  /// Under the best plan that meets the requirements, which may depend on anything in the spec.
  std::shared_ptr<const Run> steer(passes::Binding& binding, Object& workload, const Requirements& requirements,
                                   Advice advice);

 private:
  using Entry = std::shared_ptr<const Run>;  ///< null after a failure

  std::shared_ptr<const Run> recall_or_run(passes::Binding& binding, Object& workload, const Requirements* requirements,
                                           Advice advice);

  Options options_;
  RunStore* store_;
  std::mutex mutex_;
  std::unordered_map<Hash, std::shared_future<Entry>> entries_;
};

}  // namespace xhs::runtime
