// Stopping long work when a signal asks a search to end.
#pragma once

#include <atomic>
#include <exception>

namespace xhs::inline ir {

/// Only the command's handler of signals sets it.
inline std::atomic<bool> interrupt_requested = false;

/// It is no Failure, so nothing takes it for a fault of the design, or stores it.
struct Interrupted : std::exception {};

/// Every loop that can run for long calls it.
inline void heed_interrupt() {
  if (interrupt_requested.load(std::memory_order_relaxed)) throw Interrupted{};
}

}  // namespace xhs::inline ir
