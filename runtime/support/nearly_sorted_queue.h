// A priority queue for items that mostly come in order, as the ends of requests of one length do.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <queue>
#include <vector>

namespace xhs::runtime {

/// The least item, by `>`, is on top. An item that belongs near the end of a sorted run goes there, and leaves in
/// constant time; any other goes to a heap.
template <class T>
class NearlySortedQueue {
 public:
  bool empty() const { return run_.empty() && heap_.empty(); }
  const T& top() const { return run_leads() ? run_.front() : heap_.top(); }
  void pop() { run_leads() ? run_.pop_front() : heap_.pop(); }

  void push(const T& item) {
    constexpr std::size_t kNear = 16;
    if (run_.size() >= kNear && run_.end()[-static_cast<std::ptrdiff_t>(kNear)] > item) return heap_.push(item);
    run_.push_back(item);
    auto place = run_.end() - 1;
    for (; place != run_.begin() && place[-1] > item; --place) *place = place[-1];
    *place = item;
  }

 private:
  bool run_leads() const { return heap_.empty() || (!run_.empty() && heap_.top() > run_.front()); }

  std::deque<T> run_;
  std::priority_queue<T, std::vector<T>, std::greater<>> heap_;
};

}  // namespace xhs::runtime
