// A 3D grid divided among devices, and the halos between their boxes.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ir/support/quantity.h"

namespace xhs::runtime::hpcg {

using Sides = std::array<double, 3>;

/// Equal devices, which share a slab of the grid.
struct Slab {
  Count devices = 0;
  double share = 0;  ///< of the grid, together
};

struct Halo {
  int from;
  int to;
  std::array<double, 4> cells;  ///< on each level of the multigrid
};

struct Division {
  std::vector<std::array<Count, 3>> shapes;  ///< by slab: its devices along each axis
  std::vector<Halo> halos;                   ///< in both directions; devices are numbered slab by slab
};

/// Slabs lie along the longest axis, and each is cut into the equal boxes that have the least surface.
Division divide(const Sides& grid, std::span<const Slab> slabs);

}  // namespace xhs::runtime::hpcg
