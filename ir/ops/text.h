// Programs as text, which is what `--emit ops` prints. docs/architecture.md shows an example.
#pragma once

#include "ir/ops/block.h"

namespace xhs::ops {

std::string print(const Program& program);

/// Reads what `print` wrote. The names in the result are views of `printed`. Throws std::invalid_argument, with the
/// line.
Program read_program(std::string_view printed);

}  // namespace xhs::ops
