// How the thread that holds Python follows a call that runs on another, and stops it.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <string_view>

namespace xhs::python {

/// One for each call, for as long as it runs. Any thread may use it.
class Watch {
 public:
  /// Waits while another call is being interrupted.
  Watch();
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// No further design is started. Those under way are dropped too, as soon as this is the process's only call: the
  /// runtime has one flag for that, which would end the others as well. Call it until the work has ended.
  void stop();
  bool stopped() const { return stopped_; }

  /// Takes what the command would write to a terminal.
  void hear(std::string_view printed);
  /// The progress bar as it now stands; empty between phases.
  std::string progress() const;

 private:
  std::atomic<bool> stopped_ = false;
  mutable std::mutex mutex_;
  std::string progress_;
};

}  // namespace xhs::python
