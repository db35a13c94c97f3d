#include "runtime/cost/residuals.h"

#include <algorithm>
#include <cmath>

namespace xhs::runtime {

GridPlace locate(const ResidualGrid& grid, int variant, const std::array<double, 3>& sizes) {
  GridPlace place{{{{variant, 1}}}};
  for (int axis = 0; axis < grid.axes; ++axis) {
    const auto& knots = grid.knots[axis];
    const double x = std::clamp(std::log2(sizes[axis]), knots.front(), knots.back());
    int below = 0;
    while (x > knots[below + 1]) ++below;
    const double along = (x - knots[below]) / (knots[below + 1] - knots[below]);
    for (int corner = 0; corner < 1 << axis; ++corner) {
      const auto [entry, weight] = place.corners[corner];
      place.corners[corner] = {entry * ResidualGrid::kKnots + below, weight * (1 - along)};
      place.corners[corner + (1 << axis)] = {entry * ResidualGrid::kKnots + below + 1, weight * along};
    }
  }
  return place;
}

double interpolate(const std::vector<double>& residuals, const GridPlace& place) {
  double sum = 0;
  for (const auto& [entry, weight] : place.corners) sum += weight * residuals[entry];
  return std::exp(sum);
}

}  // namespace xhs::runtime
