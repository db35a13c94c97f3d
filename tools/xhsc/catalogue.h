// `--explain` and `--list`: what the compiler and the standard library hold.
#pragma once

#include "ir/source.h"

namespace xhs::tools {

/// A diagnostic code's rule with an example, or the fields of a kind or a built-in base. Throws `usage` for any other
/// word.
std::string explain(std::string_view word);
/// A statement that imports every name of a library module, which has them all compiled.
std::string import_all(const FileProvider& files, std::string_view module);
/// The library's declarations whose module, kind, name or description holds `word`.
std::string list_library(const FileProvider& files, std::string_view word);

}  // namespace xhs::tools
