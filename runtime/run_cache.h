// Runs of workloads, remembered by the content of the system and the workload. Any number of threads may share one.
#pragma once

#include <future>
#include <mutex>

#include "ir/hash.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {

class RunCache {
 public:
  explicit RunCache(Options options) : options_(options) {}
  const Options& options() const { return options_; }
  /// The workload under its best plan, with no requirement steering it. Throws a Failure.
  std::shared_ptr<const Run> run(passes::Binding& binding, Object& workload);

 private:
  struct Entry {
    std::shared_ptr<const Run> run;
  };
  Options options_;
  std::mutex mutex_;
  std::unordered_map<Hash, std::shared_future<Entry>> entries_;
};

}  // namespace xhs::runtime
