// Reads what `--calibrate` takes: tables of GEMMs, attention kernels, collectives or training runs, and nccl-tests
// logs. docs/calibration.md lists the columns.
#pragma once

#include "ir/data/measurements.h"

namespace xhs::frontend {

/// Adds a file's runs. `node_size` is for a log that does not list its ranks, or 0. Throws `data-file`.
void read_measurements(const FileProvider& files, const std::string& path, Count node_size, Measurements& into);

/// For the files of this folder. Each returns false if the file is not of its sort.
bool read_nccl_log(const SourceFile& file, Count node_size, Measurements& into);
bool read_nccl_json(const SourceFile& file, Count node_size, Measurements& into);
/// A file's name without its folder and ending, as an identifier.
std::string name_of_system(const std::string& path);

}  // namespace xhs::frontend
