// What hardware costs over its life, on the terms of ir/design/site.h. docs/costs.md gives the formulas.
#pragma once

#include <span>

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// Of what is known.
struct Ownership {
  ByName<Money> costs;  ///< those that are not zero
  Mass carbon;
  Volume water;
  Time device_time;  ///< in use
  Time delivered_by;
  // Whether an unknown figure would change anything.
  bool pays_for_price = false;
  bool pays_for_power = false;
  bool emits = false;
  bool uses_water = false;
};

/// It leaves out what needs other aspects than these. Throws a Failure for a delivery after the end of service.
Ownership ownership_of(Totals& totals, const Part& hardware, Aspects aspects = kAllAspects);

/// What falls to some devices for each second of their use, each on the terms of its own site. What a container takes
/// for itself, or for parts without a claim, divides by the claims beneath it, and so does a quote.
/// `claims` and `chosen` go by the devices' numbers.
Spending spending_of(Totals& totals, const Part& system, std::span<const double> claims,
                     const std::vector<bool>& chosen);

}  // namespace xhs::passes
