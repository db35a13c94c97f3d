// Request traces: tables such as Azure's, and JSON lines such as Mooncake's.
#pragma once

#include <memory>
#include <string>

#include "ir/data/requests.h"
#include "ir/support/source.h"

namespace xhs::frontend {

/// Throws a Failure placed at `at`, which names the line.
std::shared_ptr<const RequestLog> read_requests(const FileProvider& files, const std::string& path, Location at);

}  // namespace xhs::frontend
