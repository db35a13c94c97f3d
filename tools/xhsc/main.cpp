#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tools/xhsc/command.h"

namespace {

/// Until a search first asks, a signal ends the program as usual. So does a second one.
bool interrupted() {
  static std::atomic<bool> signalled = false;
  static const bool listening = [] {
    struct sigaction action{};
    action.sa_handler = [](int) { signalled = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    return sigaction(SIGINT, &action, nullptr) == 0 && sigaction(SIGTERM, &action, nullptr) == 0;
  }();
  return listening && signalled;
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
                                  interrupted, xhs::driver::find_launch(), &std::cin});
}
