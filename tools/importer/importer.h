// `--import`: a spec from InfraGraph, Slurm's topology.conf or the output of `nvidia-smi topo -m`.
#pragma once

#include "ir/support/diagnostic.h"

namespace xhs::tools {

/// The content tells the format. `device` is empty, or names an accelerator of the library, or for Slurm a node. What
/// is assumed or approximated draws a warning. Throws `data-file` or `limit` at a place in the file, or `usage`.
std::string import_machine(const SourceFile& file, const std::string& device, const FileProvider& files,
                           Diagnostics& diagnostics);

}  // namespace xhs::tools
