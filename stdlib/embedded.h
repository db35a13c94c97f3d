// The standard library's files, as built into the program.
#pragma once

#include <span>
#include <string_view>

namespace xhs::stdlib {

struct File {
  std::string_view name;  ///< `std.nvidia` for a module; a data file's own name
  std::string_view content;
};

std::span<const File> files();

}  // namespace xhs::stdlib
