// Slurm's topology.conf, for its tree and block plugins: which nodes stand together.
#pragma once

#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::frontend {

struct SlurmTopology {
  static constexpr Count kMostNodes = 1'000'000;

  bool blocks = false;
  std::vector<Count> groups;  ///< the nodes of each block or leaf, in order; a node counts at its first leaf
  Count rails = 1;            ///< the leaves that each node is under; 0 if that varies, or if they are not shared alike
  Count switches = 0;
  Count levels = 1;
  Count islands = 1;  ///< parts of the tree that no switch joins
};

/// Whether a line starts with one of its keys.
bool is_slurm_topology(const SourceFile& file);
/// Throws `data-file` or `limit` at a place in the file.
SlurmTopology read_slurm_topology(const SourceFile& file);

}  // namespace xhs::frontend
