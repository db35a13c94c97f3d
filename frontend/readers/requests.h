// Request traces: tables such as Azure's, JSON lines such as Mooncake's, and JSON lists.
#pragma once

#include <memory>
#include <string>

#include "ir/data/data.h"
#include "ir/data/requests.h"
#include "ir/support/source.h"

namespace xhs::frontend {

/// Throws a Failure placed at `at`, which names the line.
std::shared_ptr<const RequestLog> read_requests(const FileProvider& files, const std::string& path,
                                                const RequestUnits& units, Location at);

}  // namespace xhs::frontend
