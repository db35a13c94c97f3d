// What a kernel's formula leaves unexplained: a small table of factors over its sizes, interpolated on log scales.
#pragma once

#include <array>
#include <vector>

#include "ir/design/calibration.h"

namespace xhs::runtime {

/// The entries of a table around a kernel, with weights that sum to one.
struct GridPlace {
  struct Corner {
    int entry = 0;
    double weight = 0;
  };
  std::array<Corner, 8> corners;
};

GridPlace locate(const ResidualGrid& grid, int variant, const std::array<double, 3>& sizes);
double interpolate(const std::vector<double>& residuals, const GridPlace& place);

}  // namespace xhs::runtime
