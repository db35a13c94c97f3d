// A text file of data that a spec names, with faults that name its lines.
#pragma once

#include <functional>
#include <string>

#include "ir/support/source.h"

namespace xhs::frontend {

/// The file, inflated and in UTF-8, without a byte order mark. Throws a Failure placed at `at`.
std::string read_text(const FileProvider& files, const std::string& path, Location at);

/// Hands `parse` the file, inflated and in UTF-8. A Failure placed in it is moved to `at`, and its message then
/// begins with the file, the line and the column.
void parse_data_file(const FileProvider& files, const std::string& path, Location at,
                     const std::function<void(const SourceFile&)>& parse);

}  // namespace xhs::frontend
