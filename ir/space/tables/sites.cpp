// The terms on which a container is owned or rented.
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {

Fields site() {
  constexpr double kJoulesInKilowattHour = 3.6e6;
  const Rows<Part> row;
  Fields fields = {
      row(&Part::lifetime, "lifetime", "From now to the end of its service, for `tco`.")
          .positive()
          .otherwise(5 * kYear),
      row(&Part::pue, "pue", "Facility power over IT power.").within(Bound::AtLeastOne).otherwise(1.3),
      row(&Part::energy_price, "energy_price", "Price of electricity.")
          .otherwise(EnergyPrice{0.08 / kJoulesInKilowattHour}),
      row(&Part::carbon_intensity, "carbon_intensity", "CO2 emitted for its electricity.")
          .otherwise(CarbonIntensity{0.4 / kJoulesInKilowattHour}),
  };
  Fields later = {
      row(&Part::delivery, "delivery", "From now until it serves. That much of its `lifetime` is lost.")
          .otherwise(Time{}),
      row(&Part::utilisation, "utilisation", "The share of its devices' hours that are put to use.").efficiency(1),
      row(&Part::facility_cost, "facility_cost", "What the building and its plant cost for each watt of IT power.")
          .otherwise(PowerPrice{}),
      row(&Part::facility_lifetime, "facility_lifetime", "The time over which that is paid off.")
          .positive()
          .otherwise(15 * kYear),
      row(&Part::facility_rent, "facility_rent", "Rent for its IT power, without electricity: `160 USD/kW/month`.")
          .otherwise(EnergyPrice{}),
      row(&Part::support, "support", "The share of its price that support and licences cost each year.").share(0),
      row(&Part::staff_cost, "staff_cost", "What its own staff cost, beside those of what it holds: `2e6 USD/yr`.")
          .otherwise(Spending{}),
      row(&Part::cost_of_capital, "cost_of_capital", "The yearly interest on the hardware and the facility.").share(0),
      row(&Part::residual_value, "residual_value", "The share of its price that it sells for at the end.").share(0),
      row(&Part::water_use, "water_use", "Water for each unit of IT energy (WUE).").otherwise(WaterUse{}),
      row(&Part::water_price, "water_price", "Price of water.").otherwise(WaterPrice{}),
      row(&Part::rent, "rent",
          "What a device costs while it is in use, if it is rented: `2.5 USD/h`. It replaces all costs but the staff.")
          .or_none(),
  };
  for (Field& field : later) fields.push_back(std::move(field).added_later());
  for (Field& field : fields) field.aspects = kSite;
  return fields;
}

}  // namespace xhs::inline ir::table
