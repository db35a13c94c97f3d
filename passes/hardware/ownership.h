// What hardware costs over its life. A container's `pue`, `energy_price`, `carbon_intensity` and `lifetime` hold for
// all that is in it, but for a part that gives its own.
#pragma once

#include <span>

#include "passes/hardware/totals.h"

namespace xhs::passes {

struct Ownership {
  Money energy_cost;
  Mass carbon;
};

/// Of what is known.
Ownership ownership_of(Totals& totals, const Part& hardware);

using Spending = decltype(Money{} / Time{});

/// The purchase and the energy that fall to some devices, each over the lifetime of its own site. What a container
/// takes for itself, or for parts without a claim, divides by the claims beneath it, and so does a quote.
/// `claims` and `chosen` go by the devices' numbers.
Spending spending_of(Totals& totals, const Part& system, std::span<const double> claims,
                     const std::vector<bool>& chosen);

}  // namespace xhs::passes
