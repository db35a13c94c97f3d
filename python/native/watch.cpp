#include "python/native/watch.h"

#include <condition_variable>

#include "ir/support/interrupt.h"

namespace xhs::python {
namespace {

struct RunningCalls {
  std::mutex mutex;
  std::condition_variable interrupt_ended;
  int count = 0;
};

RunningCalls& running() {
  static auto& calls = *new RunningCalls;  // never destroyed, since a daemon thread may outlive the statics
  return calls;
}

}  // namespace

Watch::Watch() {
  std::unique_lock lock(running().mutex);
  running().interrupt_ended.wait(lock, [] { return !interrupt_requested; });
  ++running().count;
}

Watch::~Watch() {
  const std::lock_guard lock(running().mutex);
  --running().count;
  if (interrupt_requested.exchange(false)) running().interrupt_ended.notify_all();
}

void Watch::stop() {
  stopped_ = true;
  const std::lock_guard lock(running().mutex);
  if (running().count == 1) interrupt_requested = true;
}

void Watch::hear(std::string_view printed) {
  constexpr std::string_view kEraseLine = "\r\033[K";
  const std::size_t erased = printed.rfind(kEraseLine);
  if (erased == std::string_view::npos) return;
  const std::lock_guard lock(mutex_);
  progress_ = printed.substr(erased + kEraseLine.size());
}

std::string Watch::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

}  // namespace xhs::python
