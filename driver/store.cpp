#include "driver/store.h"

#include "driver/identity.h"
#include "ir/support/text.h"
#include "runtime/support/plugin.h"

namespace xhs::driver {

Store::Store(std::string path) : path_(std::move(path)) {
  std::string why;
  const auto open = XHS_FROM_PLUGIN("store", xhs_store_open, why);
  get_ = XHS_FROM_PLUGIN("store", xhs_store_get, why);
  put_ = XHS_FROM_PLUGIN("store", xhs_store_put, why);
  close_ = XHS_FROM_PLUGIN("store", xhs_store_close, why);
  if (!why.empty())
    fail(Code::Store, {}, text("the plugin that keeps stores cannot be loaded: {}", why), "install xhsc again");
  // SQLite gives names such as `:memory:` a meaning of their own.
  const char* fault = open((path_.starts_with('/') ? path_ : "./" + path_).c_str(), &file_);
  if (fault == nullptr) return;
  why = fault;
  close_(file_);
  fail(Code::Store, {}, text("cannot use `{}` as a store: {}", path_, why), "it was left as it is; name another file");
}

Store::~Store() {
  flush();
  close_(file_);
}

std::optional<std::string> Store::get(Hash key) {
  const std::lock_guard lock(mutex_);
  std::optional<std::string> record;
  const auto take = [](void* into, const char* bytes, std::size_t size) {
    static_cast<std::optional<std::string>*>(into)->emplace(bytes, size);
  };
  if (const char* fault = get_(file_, mix_text(key, kIdentity.model), take, &record)) fault_ = fault;
  reused_ += record ? 1 : 0;
  return record;
}

/// A commit waits for the disk, so quick runs are written together. A kill loses at most so much work.
void Store::put(Hash key, std::string record) {
  constexpr std::chrono::milliseconds kPause(250);
  const std::lock_guard lock(mutex_);
  keys_.push_back(mix_text(key, kIdentity.model));
  records_.push_back(std::move(record));
  if (std::chrono::steady_clock::now() >= flushed_ + kPause) flush();
}

void Store::flush() {
  std::vector<const char*> bytes;
  std::vector<std::size_t> sizes;
  for (const std::string& record : records_) {
    bytes.push_back(record.data());
    sizes.push_back(record.size());
  }
  if (const char* fault = keys_.empty() ? nullptr : put_(file_, keys_.size(), keys_.data(), bytes.data(), sizes.data()))
    fault_ = fault;
  keys_.clear();
  records_.clear();
  flushed_ = std::chrono::steady_clock::now();
}

void Store::finish() {
  flush();
  if (!fault_.empty())
    fail(Code::Store, {}, text("not all of this run could be kept in `{}`: {}", path_, fault_),
         "the results stand, and so does what the store held before");
}

}  // namespace xhs::driver
