// Text files as editors save them.
#pragma once

#include <string>

#include "ir/support/diagnostic.h"

namespace xhs::frontend {

/// Converts UTF-16 that starts with a byte order mark to UTF-8, and leaves anything else as it is.
std::string to_utf8(std::string bytes);

/// Throws at the first zero byte. No text has one, but UTF-16 without its mark has many.
void refuse_zero_bytes(const SourceFile& file, Code code);

}  // namespace xhs::frontend
