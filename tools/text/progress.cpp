#include "tools/text/progress.h"

#include <ostream>

#include "ir/support/text.h"

namespace xhs::tools {
namespace {

constexpr std::string_view kClearLine = "\r\033[K";

}  // namespace

Progress::Progress(const Console& console) : console_(console) {
  if (console.counts_seconds) clock_ = std::jthread([this](const std::stop_token& stop) { count_seconds(stop); });
}

Progress::~Progress() {
  clock_ = {};
  if (counted_) console_.err << kClearLine << std::flush;
}

void Progress::show(std::string_view phase, Count done, Count all) {
  const std::lock_guard lock(mutex_);
  phase_ = phase;
  done_ = done;
  all_ = all;
  show_progress(console_, phase, done, all);
}

void Progress::count_seconds(const std::stop_token& stop) {
  std::condition_variable_any woken;
  std::unique_lock lock(mutex_);
  for (Count seconds = 1;; ++seconds) {
    if (woken.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) return;
    const std::string doing = done_ < all_ ? progress_bar(phase_, done_, all_) : "working";
    console_.err << text("{}{}, {} s", kClearLine, doing, seconds) << std::flush;
    counted_ = true;
  }
}

}  // namespace xhs::tools
