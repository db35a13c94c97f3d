#include "runtime/cost/residuals.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "ir/space/fields.h"
#include "ir/support/text.h"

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

Residuals read_residuals(Object& calibration, std::string_view field, const ResidualGrid& grid) {
  std::vector<double> table;
  for (const std::string& row : read_list<std::string>(calibration, field)) {
    llvm::SmallVector<llvm::StringRef, 32> words;
    llvm::StringRef(row).split(words, ' ', -1, false);
    for (const llvm::StringRef word : words) {
      unsigned percent = 0;
      if (word.getAsInteger(10, percent) || percent == 0)
        throw Failure(fault_in(calibration, field, Code::Range,
                               text("`{}` holds `{}`, which is no whole percentage above zero", field, word.str())));
      table.push_back(std::log(percent / 100.0));
    }
  }
  if (table.empty()) return nullptr;
  if (count_of(table) != grid.size()) {
    throw Failure(fault_in(calibration, field, Code::Range,
                           text("`{}` has {} entries, but its grid has {}", field, table.size(), grid.size()),
                           "write `[]` for none, or have `--calibrate` fit it"));
  }

  return std::make_shared<const std::vector<double>>(std::move(table));
}

}  // namespace xhs::runtime
