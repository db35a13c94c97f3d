// Parses users' JSON files, with a limit on depth and errors that name the line.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/support/source.h"

namespace xhs::frontend {

/// Throws a Failure placed at `at`.
nlohmann::json read_json(const FileProvider& files, const std::string& path, Location at);

/// The same for a file that is read. Its faults are placed in it.
nlohmann::json parse_json_file(const SourceFile& file);

/// Whether a text nests no deeper than the limit. It is asked before parsing, since copying and printing recurse.
bool is_shallow_json(std::string_view content);
/// Discarded if it is not JSON, or nests too deep.
nlohmann::json parse_json(std::string_view content);

}  // namespace xhs::frontend
