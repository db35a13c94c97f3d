#include "runtime/workloads/sparse_lu/blocking.h"

#include <algorithm>
#include <numeric>

#include "ir/support/quantity.h"

namespace xhs::runtime::sparse {
namespace {

constexpr int kNone = -1;

/// A column belongs to a leaf, which is a largest subtree that fits one block, or else to a branch, which runs from one
/// fork of the rest to the next. Each is named by its top column.
struct Home {
  int branch = kNone;  ///< that it lies on, or that its leaf hangs from
  int leaf = kNone;

  /// Branches come after those beneath them, and each after its own leaves.
  auto order() const { return std::tuple(branch, leaf == kNone, leaf); }
};

std::vector<Home> homes_in(const std::vector<int>& parents, int block) {
  const auto columns = static_cast<int>(parents.size());
  std::vector<int> beneath(columns, 1);
  std::vector<int> large_children(columns);
  for (int column = 0; column < columns; ++column) {
    if (parents[column] < 0) continue;
    beneath[parents[column]] += beneath[column];
    large_children[parents[column]] += beneath[column] > block ? 1 : 0;
  }
  std::vector<Home> homes(columns);
  for (int column = columns - 1; column >= 0; --column) {
    const int parent = parents[column];
    Home& home = homes[column] = parent < 0 ? Home{} : homes[parent];
    if (beneath[column] <= block) {
      home.leaf = home.leaf == kNone ? column : home.leaf;
    } else if (parent < 0 || large_children[parent] > 1) {
      home.branch = column;
    }
  }
  return homes;
}

}  // namespace

Blocking regular_blocks(int columns, int block) {
  Blocking blocking;
  for (Count start = 0; start < columns; start += block) blocking.starts.push_back(static_cast<int>(start));
  blocking.starts.push_back(columns);
  return blocking;
}

/// The leaves of a branch are packed into blocks, and the branch itself is cut evenly.
Blocking blocks_along_tree(const std::vector<int>& parents, int block) {
  const std::vector<Home> homes = homes_in(parents, block);
  const auto columns = static_cast<int>(parents.size());
  Blocking blocking{std::vector<int>(columns)};
  std::iota(blocking.order.begin(), blocking.order.end(), 0);
  std::ranges::stable_sort(blocking.order, {}, [&](int column) { return homes[column].order(); });
  const auto home_at = [&](int place) { return homes[blocking.order[place]]; };
  for (int first = 0, end = 0; first < columns; first = end) {
    const Home home = home_at(first);
    while (end < columns && home_at(end).order() == home.order()) ++end;
    const bool joins_other_leaves = home.leaf != kNone && first > 0 && home_at(first - 1).branch == home.branch &&
                                    end - blocking.starts.back() <= block;
    const Count pieces = joins_other_leaves ? 0 : ceil_div(end - first, block);
    for (Count piece = 0; piece < pieces; ++piece)
      blocking.starts.push_back(first + static_cast<int>(piece * (end - first) / pieces));
  }
  blocking.starts.push_back(columns);
  return blocking;
}

}  // namespace xhs::runtime::sparse
