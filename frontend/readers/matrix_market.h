// Matrix Market files of any field and symmetry, gzipped or not.
#pragma once

#include <memory>
#include <string>

#include "ir/data/sparse_pattern.h"
#include "ir/support/source.h"

namespace xhs::frontend {

/// Stored zeros count as entries. Throws a Failure placed at `at`, which names the line.
std::shared_ptr<const SparsePattern> read_matrix_market(const FileProvider& files, const std::string& path,
                                                        Location at);

}  // namespace xhs::frontend
