// Where a square sparse matrix and its transpose have entries.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

/// A graph in compressed columns: symmetric, sorted, and without the diagonal.
struct SparsePattern {
  std::vector<int> starts;  ///< one for each column, and the end
  std::vector<int> rows;
  bool complex = false;

  int size() const { return static_cast<int>(starts.size()) - 1; }
};

/// `entries` may repeat, and lie on either side of the diagonal or on it.
SparsePattern symmetric_pattern(int size, const std::vector<std::pair<int, int>>& entries);

/// Each point of a grid joined to its two neighbours along each axis.
SparsePattern grid_pattern(std::span<const Count> sides);

}  // namespace xhs::inline ir
