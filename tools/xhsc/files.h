// The modes that write specs: `--format`, `--init` and `--import`.
#pragma once

#include <deque>

#include "tools/xhsc/call.h"

namespace xhs::tools {

/// Gives what it has to say. `sources` keeps the files that the diagnostics point into.
std::string format_files(const Call& call, const FileProvider& files, std::deque<SourceFile>& sources,
                         Diagnostics& diagnostics);

/// Gives the spec, and writes it where `-o` says, unless a file is there. `sources` keeps the file that is read.
std::string import_file(const Call& call, const FileProvider& files, std::deque<SourceFile>& sources,
                        Diagnostics& diagnostics);

/// Throws `usage` rather than replace a file.
std::string write_starter(const std::string& path);

}  // namespace xhs::tools
