// A search asks for the same few costly things on every design, so the latest are kept. Threads may share it.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "ir/support/hash.h"

namespace xhs::runtime {

template <class T>
class Recent {
 public:
  template <class Make>
  std::shared_ptr<const T> get(Hash key, Make make) {
    constexpr std::size_t kKept = 8;
    const std::lock_guard lock(mutex_);
    for (const auto& [known, value] : kept_) {
      if (known == key) return value;
    }
    std::shared_ptr<const T> made = make();
    if (kept_.size() == kKept) kept_.pop_front();
    return kept_.emplace_back(key, std::move(made)).second;
  }

 private:
  std::mutex mutex_;
  std::deque<std::pair<Hash, std::shared_ptr<const T>>> kept_;
};

}  // namespace xhs::runtime
