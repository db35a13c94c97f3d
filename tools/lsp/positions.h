// Between the compiler's byte offsets and paths, and the protocol's UTF-16 positions and URIs.
#pragma once

#include <string>

#include "ir/space/value.h"
#include "ir/support/source.h"
#include "tools/records/records.h"

namespace xhs::tools::lsp {

/// A position past the end of its line or of the file is that end.
std::uint32_t offset_of(const SourceFile& file, Count line, Count character);
/// UTF-16 code units.
Count units_in(std::string_view utf8);
Map position_of(const SourceFile& file, std::uint32_t offset);
Map range_of(Location at);
Map edit_of(Location at, std::string replacement);

/// Any URI that is not a file's is its own path.
std::string path_of(const std::string& uri);

/// The letters, digits and underscores that end at `offset`.
Location word_before(const SourceFile& file, std::uint32_t offset);
inline bool holds(Location at, std::uint32_t offset) { return at.begin <= offset && offset <= at.end; }

}  // namespace xhs::tools::lsp
