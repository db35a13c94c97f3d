// The one layout of a spec. It depends only on the tokens, the comments and where blank lines stand between members.
#pragma once

#include <optional>
#include <string>

#include "ir/support/diagnostic.h"

namespace xhs::syntax {

/// Keeps the file's byte order mark and its sort of line end. Nothing, with the errors, if the syntax is wrong.
std::optional<std::string> format(const SourceFile& source, Diagnostics& diagnostics);

}  // namespace xhs::syntax
