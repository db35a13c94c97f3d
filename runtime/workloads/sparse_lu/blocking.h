// Where a matrix is cut into blocks.
#pragma once

#include <vector>

namespace xhs::runtime::sparse {

struct Blocking {
  std::vector<int> order;   ///< of the columns, with the same fill; empty if they stay as they are
  std::vector<int> starts;  ///< the first column of each block, and the end
};

/// Equal blocks, as PanguLU cuts them. Nearly every one then waits for the one before.
Blocking regular_blocks(int columns, int block);

/// No block holds columns of two branches of the elimination tree, unless both are whole subtrees, so branches can be
/// factored side by side (Liu, 1990).
Blocking blocks_along_tree(const std::vector<int>& parents, int block);

}  // namespace xhs::runtime::sparse
