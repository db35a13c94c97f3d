#include <malloc.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <mutex>

#include "ir/support/interrupt.h"
#include "tools/xhsc/command.h"

namespace {

std::atomic<int> received = 0;

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(signal, &action, nullptr);
}

void set_alarm(suseconds_t microseconds) {
  const itimerval timer{.it_interval = {}, .it_value = {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

/// A search gets this long to give its best so far. Work that cannot be stopped, as in a library, is then killed.
void ask_search_to_stop(int signal) {
  constexpr suseconds_t kGrace = 900'000;
  received = signal;
  xhs::interrupt_requested = true;
  handle(SIGALRM, [](int) { kill(getpid(), received); });
  set_alarm(kGrace);
}

/// Until a search first asks, a signal ends the program as usual. So does a second one.
bool interrupted() {
  static std::once_flag listening;
  std::call_once(listening, [] {
    for (const int signal : {SIGINT, SIGTERM}) handle(signal, ask_search_to_stop);
  });
  return xhs::interrupt_requested;
}

void search_ended() {
  for (const int signal : {SIGINT, SIGTERM}) handle(signal, SIG_DFL);
  set_alarm(0);
}

}  // namespace

int main(int count, char** arguments) {
  // A closed pipe or a limit on file sizes is then a write that fails, which is reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A search frees and allocates the same megabytes for each design. Kept, they are not faulted in again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  std::cin.tie(nullptr);  // the language server reads and writes on different threads
  const auto variable = [](const char* name) {
    return std::string_view(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const bool interactive = isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb";
  return xhs::tools::run_command({arguments + 1, arguments + count},
                                 {std::cout, std::cerr, interactive, interactive && variable("NO_COLOR").empty(),
                                  interrupted, xhs::driver::find_launch(), &std::cin, search_ended, interactive});
}
