// What a kernel's formula leaves unexplained: a small table of factors over its sizes, interpolated on log scales.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "ir/space/object.h"

namespace xhs::runtime {

/// Five knots along each axis, the last axis varying fastest, and one such grid for each variant of the kernel.
struct ResidualGrid {
  static constexpr int kKnots = 5;

  int variants = 1;
  int axes = 1;
  std::array<std::array<double, kKnots>, 3> knots{};  ///< as powers of two

  constexpr int size() const { return variants * (axes == 3 ? kKnots * kKnots * kKnots : kKnots * kKnots); }
};

// Calibrations that users keep depend on these grids: a new grid needs a new field.
/// Wide and narrow types; m, n and k.
inline constexpr ResidualGrid kGemmGrid{2, 3, {{{0, 5, 8, 11, 15}, {5, 8, 11, 13, 16}, {5, 8, 11, 13, 16}}}};
/// Wide and narrow types; query heads of the whole batch, and the sequence.
inline constexpr ResidualGrid kPrefillGrid{2, 2, {{{2, 5, 7, 10, 14}, {4, 7, 9, 11, 14}}}};
/// Wide and narrow types with shared keys, then without; key heads of the whole batch, and the sequence.
inline constexpr ResidualGrid kDecodeGrid{4, 2, {{{0, 4, 7, 10, 14}, {7, 9, 12, 15, 17}}}};

/// The logarithms of the factors; null for none.
using Residuals = std::shared_ptr<const std::vector<double>>;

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
/// Throws `range` for a table of another size than the grid's.
Residuals read_residuals(Object& calibration, std::string_view field, const ResidualGrid& grid);

}  // namespace xhs::runtime
