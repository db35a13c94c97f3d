// The file of `--store`, which any number of threads and processes may share.
#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "plugins/api.h"
#include "runtime/evaluation/run_cache.h"

namespace xhs::driver {

class Store : public runtime::RunStore {
 public:
  /// Throws `store`, and leaves the file as it is, unless it is absent, empty, or a sound store of a known format.
  explicit Store(std::string path);
  ~Store() override;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  std::optional<std::string> get(Hash key) override;
  void put(Hash key, std::string record) override;
  /// Writes what is pending. Throws `store` if any read or write has failed; the work went on without it.
  void finish();
  Count reused() const { return reused_; }

 private:
  void flush();

  std::string path_;
  XhsStore* file_ = nullptr;
  decltype(&xhs_store_get) get_ = nullptr;
  decltype(&xhs_store_put) put_ = nullptr;
  decltype(&xhs_store_close) close_ = nullptr;
  std::mutex mutex_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::string> records_;
  std::chrono::steady_clock::time_point flushed_;
  std::string fault_;
  Count reused_ = 0;
};

}  // namespace xhs::driver
