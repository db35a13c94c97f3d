// Parses users' JSON files, with a limit on depth and errors that name the line.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/support/source.h"

namespace xhs::frontend {

/// Python also writes `Infinity` and `NaN`.
enum class Dialect : std::uint8_t { Standard, Python };

/// Throws a Failure placed at `at`.
nlohmann::json read_json(const FileProvider& files, const std::string& path, Location at,
                         Dialect dialect = Dialect::Standard);

/// The same for a file that is read. Its faults are placed in it.
nlohmann::json parse_json_file(const SourceFile& file, Dialect dialect = Dialect::Standard);

/// Whether a text nests no deeper than the limit. It is asked before parsing, since copying and printing recurse.
bool is_shallow_json(std::string_view content);
/// Discarded if it is not JSON, or nests too deep.
nlohmann::json parse_json(std::string_view content);

}  // namespace xhs::frontend
