// What hardware costs over its life. A container's `pue`, `energy_price`, `carbon_intensity` and `lifetime` hold for
// all that is in it, but for a part that gives its own.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

struct Ownership {
  Money energy_cost;
  Mass carbon;
  /// The purchase and the energy, each over the lifetime of its own site.
  decltype(Money{} / Time{}) spending;
};

/// Of what is known. With `priced`, the prices are bound too, and count toward `spending`.
Ownership ownership_of(Totals& totals, const Part& hardware, bool priced);

}  // namespace xhs::passes
