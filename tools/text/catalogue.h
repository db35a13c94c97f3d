// `--explain` and `--list`: what the compiler and the standard library hold.
#pragma once

#include "ir/space/schema.h"
#include "ir/support/source.h"

namespace xhs::tools {

/// A diagnostic code's rule with an example, the fields of a kind or a built-in base, or a declaration of the library
/// as it is written. Throws `usage` for any other word.
std::string explain(const FileProvider& files, std::string_view word);

/// `required`, `result`, `total`, `= 4 GB`, or nothing.
std::string role_in_words(const Field& field);

struct LibraryEntry {
  std::string module;
  std::string kind;
  std::string name;
  std::string signature;
  std::string doc;
  std::string written;  ///< empty unless it is a declaration
};
std::vector<LibraryEntry> library_entries(const FileProvider& files);
/// The library's declarations whose module, kind, name or description holds `word`.
std::string list_library(const FileProvider& files, std::string_view word);

}  // namespace xhs::tools
