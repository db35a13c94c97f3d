// Text files as editors save them.
#pragma once

#include <string>

namespace xhs::frontend {

/// Converts UTF-16 that starts with a byte order mark to UTF-8, and leaves anything else as it is.
std::string to_utf8(std::string bytes);

}  // namespace xhs::frontend
