// The symbolic factorisation of a sparse matrix: where L has entries, block by block. U has those of L's transpose.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ir/data/sparse_pattern.h"
#include "ir/design/workloads.h"

namespace xhs::runtime::sparse {

/// A third of the entries that nested dissection by planes gives such a grid's factor (George, 1973), which is less
/// than any of the orders here gives. It takes no time to find.
double least_grid_fill(std::span<const Count> sides);

/// The pattern in the order `amd`, `metis` or `natural`. Throws a Failure without a place.
SparsePattern reorder(const SparsePattern& pattern, FillOrdering ordering);

/// With the columns, and the rows, in this order.
SparsePattern permuted(const SparsePattern& pattern, std::span<const int> order);

/// Each column's parent in the elimination tree, or -1 (Liu, 1990).
std::vector<int> elimination_tree(const SparsePattern& pattern);

/// The entries of L with its diagonal, in time near that of reading the matrix (Gilbert, Ng and Peyton, 1994).
Count count_fill(const SparsePattern& pattern, const std::vector<int>& parents);

struct Piece {
  int block;
  int entries;

  friend bool operator==(const Piece&, const Piece&) = default;
};
/// For each column of L, its entries below the diagonal in each block of rows, from the top. `starts` has the first row
/// of each block, and the end.
std::vector<std::vector<Piece>> column_pieces(const SparsePattern& pattern, const std::vector<int>& parents,
                                              std::span<const int> starts);

}  // namespace xhs::runtime::sparse
