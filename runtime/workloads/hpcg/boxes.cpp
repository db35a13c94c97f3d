#include "runtime/workloads/hpcg/boxes.h"

#include <algorithm>
#include <limits>

namespace xhs::runtime::hpcg {
namespace {

std::array<Count, 3> best_shape(const Sides& sides, Count devices) {
  std::array<Count, 3> best{};
  double least = std::numeric_limits<double>::infinity();
  for (Count x = 1; x <= devices; ++x) {
    for (Count y = 1; devices % x == 0 && y <= devices / x; ++y) {
      if (devices / x % y != 0) continue;
      const Count z = devices / x / y;
      const double surface = real(x) / sides[0] + real(y) / sides[1] + real(z) / sides[2];
      if (at_most(least, surface)) continue;
      least = surface;
      best = {x, y, z};
    }
  }
  return best;
}

struct Box {
  Sides low;
  Sides high;
};

/// Along an axis, boxes that overlap exchange that length, and boxes that touch one cell.
void add_halo(const std::vector<Box>& boxes, int from, int to, std::vector<Halo>& into) {
  constexpr double kHair = 1e-6;
  Halo halo{from, to, {1, 1, 1, 1}};
  for (int axis = 0; axis < 3; ++axis) {
    const double overlap =
        std::min(boxes[from].high[axis], boxes[to].high[axis]) - std::max(boxes[from].low[axis], boxes[to].low[axis]);
    if (overlap < -kHair) return;
    for (int level = 0; level < 4; ++level) halo.cells[level] *= std::max(1.0, overlap / (1 << level));
  }
  into.push_back(halo);
  std::swap(halo.from, halo.to);
  into.push_back(halo);
}

}  // namespace

Division divide(const Sides& grid, std::span<const Slab> slabs) {
  const auto along = std::ranges::max_element(grid) - grid.begin();
  Division division;
  std::vector<Box> boxes;
  std::vector<int> beneath;  // the boxes on the last slab's upper face
  double bottom = 0;
  for (const Slab& slab : slabs) {
    Sides sides = grid;
    sides[along] *= slab.share;
    const std::array<Count, 3> shape = division.shapes.emplace_back(best_shape(sides, slab.devices));
    const Count first = count_of(boxes);
    std::vector<int> top;
    for (Count index = 0; index < slab.devices; ++index) {
      const std::array<Count, 3> place = {index % shape[0], index / shape[0] % shape[1], index / shape[0] / shape[1]};
      const auto own = static_cast<int>(boxes.size());
      Box& box = boxes.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        box.low[axis] = (axis == along ? bottom : 0) + sides[axis] * ratio(place[axis], shape[axis]);
        box.high[axis] = box.low[axis] + sides[axis] / real(shape[axis]);
      }
      // The 13 neighbours that come before it.
      for (Count step = 0; step < 13; ++step) {
        const std::array<Count, 3> other = {place[0] + step % 3 - 1, place[1] + step / 3 % 3 - 1,
                                            place[2] + step / 9 - 1};
        if (std::ranges::min(other) >= 0 && other[0] < shape[0] && other[1] < shape[1])
          add_halo(boxes, own, static_cast<int>(first + other[0] + shape[0] * (other[1] + shape[1] * other[2])),
                   division.halos);
      }
      for (std::size_t i = 0; place[along] == 0 && i < beneath.size(); ++i)
        add_halo(boxes, own, beneath[i], division.halos);
      if (place[along] == shape[along] - 1) top.push_back(own);
    }
    beneath = std::move(top);
    bottom += sides[along];
  }
  return division;
}

}  // namespace xhs::runtime::hpcg
