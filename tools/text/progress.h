// The one line of a terminal that says what a long call is doing.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "tools/text/terminal.h"

namespace xhs::tools {

/// While it lives, it counts the seconds from the first on, after the latest bar if there is one.
class Progress {
 public:
  explicit Progress(const Console& console);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Any thread may call it.
  void show(std::string_view phase, Count done, Count all);

 private:
  void count_seconds(const std::stop_token& stop);

  const Console& console_;
  std::mutex mutex_;
  std::string phase_;
  Count done_ = 0;
  Count all_ = 0;
  bool counted_ = false;
  std::jthread clock_;
};

}  // namespace xhs::tools
