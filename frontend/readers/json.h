// Parses users' JSON files, with a limit on depth and errors that name the line.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/source.h"

namespace xhs::frontend {

/// Throws a Failure placed at `at`.
nlohmann::json read_json(const FileProvider& files, const std::string& path, Location at);

}  // namespace xhs::frontend
