#include "runtime/workloads/sparse_lu/symbolic.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <numeric>

#include "ir/support/diagnostic.h"
#include "ir/support/text.h"
#include "plugins/api.h"
#include "runtime/support/plugin.h"

namespace xhs::runtime::sparse {
namespace {

std::span<const int> neighbours(const SparsePattern& pattern, int column) {
  return {pattern.rows.data() + pattern.starts[column], pattern.rows.data() + pattern.starts[column + 1]};
}

/// Parents come after their children, so a subtree's place follows from the sizes.
std::vector<int> postorder(const std::vector<int>& parents) {
  const int size = static_cast<int>(parents.size());
  std::vector<int> sizes(size, 1);
  for (int node = 0; node < size; ++node) {
    if (parents[node] >= 0) sizes[parents[node]] += sizes[node];
  }
  std::vector<int> order(size);
  std::vector<int> next(size);  // the last free place beneath each node
  for (int node = size - 1, top = size - 1; node >= 0; --node) {
    int& place = parents[node] < 0 ? top : next[parents[node]];
    order[place] = node;
    next[node] = place - 1;
    place -= sizes[node];
  }
  return order;
}

}  // namespace

double least_grid_fill(std::span<const Count> sides) {
  std::array<double, 3> box = {1, 1, 1};
  std::ranges::transform(sides, box.begin(), [](Count side) { return real(side); });
  std::array<double, 3> boxes = {1, 1, 1};  // along each axis
  double fill = 0;
  // Each separator is dense in itself, and toward the earlier separators that bound its box.
  while (std::ranges::max(box) >= 3) {
    const auto axis = std::ranges::max_element(box) - box.begin();
    const double volume = box[0] * box[1] * box[2];
    const double separator = volume / box[axis];
    double border = 0;
    for (int other = 0; other < 3; ++other) border += 2 * (1 - 1 / boxes[other]) * volume / box[other];
    fill += boxes[0] * boxes[1] * boxes[2] * separator * (separator / 2 + border);
    box[axis] = (box[axis] - 1) / 2;
    boxes[axis] *= 2;
  }
  return fill / 3;
}

SparsePattern reorder(const SparsePattern& pattern, FillOrdering ordering) {
  if (ordering == FillOrdering::Natural || pattern.rows.empty()) return pattern;
  std::string why;
  const auto find = ordering == FillOrdering::Amd ? XHS_FROM_PLUGIN("ordering", xhs_order_amd, why)
                                                  : XHS_FROM_PLUGIN("ordering", xhs_order_metis, why);
  if (find == nullptr)
    fail(Code::Unsupported, {}, text("the plugin that orders matrices cannot be loaded: {}", why),
         "install xhsc again, or use `ordering = natural`");
  std::vector<int> order(pattern.size());
  if (!find(pattern.size(), pattern.starts.data(), pattern.rows.data(), order.data()))
    fail(Code::Limit, {}, text("there is not enough memory to order the matrix by {}", name_of(ordering)));
  return permuted(pattern, order);
}

SparsePattern permuted(const SparsePattern& pattern, std::span<const int> order) {
  std::vector<int> places(order.size());
  for (int place = 0; place < pattern.size(); ++place) places[order[place]] = place;
  SparsePattern moved{.starts = {0}, .complex = pattern.complex};
  for (const int column : order) {
    for (const int row : neighbours(pattern, column)) moved.rows.push_back(places[row]);
    std::sort(moved.rows.begin() + moved.starts.back(), moved.rows.end());
    moved.starts.push_back(static_cast<int>(moved.rows.size()));
  }
  return moved;
}

std::vector<int> elimination_tree(const SparsePattern& pattern) {
  std::vector<int> parents(pattern.size(), -1);
  std::vector<int> ancestors(pattern.size(), -1);
  for (int row = 0; row < pattern.size(); ++row) {
    for (int node : neighbours(pattern, row)) {
      while (node >= 0 && node < row) {
        if (ancestors[node] < 0) parents[node] = row;
        node = std::exchange(ancestors[node], row);
      }
    }
  }
  return parents;
}

/// A row of L is the part of the tree between its entries in the matrix and its diagonal. Taken in postorder, each
/// entry adds the path up to where it meets the one before.
Count count_fill(const SparsePattern& pattern, const std::vector<int>& parents) {
  std::vector<int> depths(parents.size());
  for (int node = pattern.size() - 1; node >= 0; --node)
    depths[node] = parents[node] < 0 ? 0 : depths[parents[node]] + 1;
  std::vector<int> sets(parents.size());
  std::iota(sets.begin(), sets.end(), 0);
  std::vector<int> previous = sets;
  Count fill = pattern.size();
  for (const int column : postorder(parents)) {
    for (const int row : neighbours(pattern, column)) {
      if (row < column) continue;
      int meeting = std::exchange(previous[row], column);
      for (; sets[meeting] != meeting; meeting = sets[meeting]) sets[meeting] = sets[sets[meeting]];
      fill += depths[column] - depths[meeting];
    }
    if (parents[column] >= 0) sets[column] = parents[column];
  }
  return fill;
}

std::vector<std::vector<Piece>> column_pieces(const SparsePattern& pattern, const std::vector<int>& parents,
                                              std::span<const int> starts) {
  struct Column {
    int parent;
    int last_row = -1;
    Piece open{-1, 0};
  };
  std::vector<Column> columns;
  columns.reserve(parents.size());
  for (const int parent : parents) columns.push_back({parent});
  std::vector<std::vector<Piece>> pieces(parents.size());
  for (int row = 0, own = 0; row < pattern.size(); ++row) {
    if (row == starts[own + 1]) ++own;
    for (int node : neighbours(pattern, row)) {
      for (; node < row && columns[node].last_row != row; node = columns[node].parent) {
        Column& column = columns[node];
        column.last_row = row;
        if (column.open.block != own && column.open.entries > 0) pieces[node].push_back(std::exchange(column.open, {}));
        column.open = {own, column.open.entries + 1};
      }
    }
  }
  for (auto [column, list] : llvm::zip(columns, pieces)) {
    if (column.open.entries > 0) list.push_back(column.open);
  }
  return pieces;
}

}  // namespace xhs::runtime::sparse
