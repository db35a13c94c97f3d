#include "ir/data/sparse_pattern.h"

#include <algorithm>
#include <numeric>

namespace xhs::inline ir {

SparsePattern symmetric_pattern(int size, const std::vector<std::pair<int, int>>& entries) {
  std::vector<int> ends(size + 1);
  for (const auto& [row, column] : entries) {
    if (row == column) continue;
    ++ends[row + 1];
    ++ends[column + 1];
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  SparsePattern pattern{.starts = {0}, .rows = std::vector<int>(ends.back())};
  for (const auto& [row, column] : entries) {
    if (row == column) continue;
    pattern.rows[ends[row]++] = column;
    pattern.rows[ends[column]++] = row;
  }
  int kept = 0;
  for (int column = 0; column < size; ++column) {
    const int begin = column == 0 ? 0 : ends[column - 1];
    std::sort(pattern.rows.begin() + begin, pattern.rows.begin() + ends[column]);
    for (int i = begin; i < ends[column]; ++i) {
      if (kept == pattern.starts.back() || pattern.rows[kept - 1] != pattern.rows[i])
        pattern.rows[kept++] = pattern.rows[i];
    }
    pattern.starts.push_back(kept);
  }
  pattern.rows.resize(kept);
  return pattern;
}

SparsePattern grid_pattern(std::span<const Count> sides) {
  const auto size = static_cast<int>(std::accumulate(sides.begin(), sides.end(), Count{1}, std::multiplies<>()));
  std::vector<std::pair<int, int>> entries;
  int stride = 1;
  for (const Count side : sides) {
    for (int point = 0; point < size; ++point) {
      if (point / stride % side > 0) entries.emplace_back(point, point - stride);
    }
    stride *= static_cast<int>(side);
  }
  return symmetric_pattern(size, entries);
}

}  // namespace xhs::inline ir
