#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "tools/xhsc/command.h"

int main(int count, char** arguments) {
  const auto variable = [](const char* name) {
    return std::string_view(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const bool interactive = isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb";
  return xhs::tools::run_command({arguments + 1, arguments + count},
                                 {std::cout, std::cerr, interactive, interactive && variable("NO_COLOR").empty()});
}
