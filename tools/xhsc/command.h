// The `xhsc` command.
#pragma once

#include "tools/xhsc/terminal.h"

namespace xhs::tools {

/// Returns the exit status. `arguments` are without the program's name.
int run_command(const std::vector<std::string>& arguments, const Console& console);

}  // namespace xhs::tools
