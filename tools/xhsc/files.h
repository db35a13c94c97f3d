// The modes that write specs: `--format` and `--init`.
#pragma once

#include <deque>

#include "tools/xhsc/call.h"

namespace xhs::tools {

/// Gives what it has to say. `sources` keeps the files that the diagnostics point into.
std::string format_files(const Call& call, const FileProvider& files, std::deque<SourceFile>& sources,
                         Diagnostics& diagnostics);

/// Throws `usage` rather than replace a file.
std::string write_starter(const std::string& path);

}  // namespace xhs::tools
