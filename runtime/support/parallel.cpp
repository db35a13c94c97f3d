#include "runtime/support/parallel.h"

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace xhs::runtime {

void in_parallel(std::size_t count, int jobs, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr thrown;
  std::size_t thrown_at = count;
  const auto drain = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        if (index < thrown_at) thrown = std::current_exception();
        thrown_at = std::min(thrown_at, index);
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t job = 1; job < std::min<std::size_t>(jobs, count); ++job) others.emplace_back(drain);
    drain();
  }
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace xhs::runtime
