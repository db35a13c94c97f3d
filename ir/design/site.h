// The terms on which hardware is owned or rented. A container's hold for all that is in it, but for a container that
// gives its own. ir/space/tables/sites.cpp says what each means.
#pragma once

#include <optional>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct SiteTerms {
  Time lifetime;
  Time delivery;
  double utilisation = 1;

  double pue = 1;
  EnergyPrice energy_price;
  CarbonIntensity carbon_intensity;
  WaterUse water_use;
  WaterPrice water_price;

  PowerPrice facility_cost;
  Time facility_lifetime;
  decltype(PowerPrice{} / Time{}) facility_rent;

  double support = 0;
  double cost_of_capital = 0;
  double residual_value = 0;
  std::optional<Spending> rent;

  friend bool operator==(const SiteTerms&, const SiteTerms&) = default;
};

}  // namespace xhs::inline ir
