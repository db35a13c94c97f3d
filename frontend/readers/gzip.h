// Files that users may have compressed.
#pragma once

#include "ir/support/source.h"

namespace xhs::frontend {

/// A data file's bytes, inflated if it is gzip. Throws a Failure placed at `at`.
std::string read_data(const FileProvider& files, const std::string& path, Location at);

}  // namespace xhs::frontend
