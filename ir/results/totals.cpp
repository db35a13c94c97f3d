// The rows of totals.
#include "ir/results/table.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<ContainerTotals> /*tag*/) {
  using T = ContainerTotals;
  static const Rows<T> row;
  static const Fields fields = {
      row(&T::power, "power").total(kPower),
      row(&T::cost, "cost").total(kCost),
      row(&T::weight, "weight").total(kWeight),
      row(&T::accelerator_count, "accelerator_count", "Accelerators.").total(kCensus),
      row(&T::cpu_count, "cpu_count", "CPUs.").total(kCensus),
      row(&T::node_count, "node_count", "Nodes.").total(kCensus),
      row(&T::rack_count, "rack_count", "Racks, network racks included.").total(kWiring),
      row(&T::switch_count, "switch_count", "Switches outside nodes.").total(kWiring),
      row(&T::cable_count, "cable_count", "Cables outside nodes.").total(kWiring),
      row(&T::memory_capacity, "memory_capacity", "Accelerator memory.").total(kCensus),
      row(&T::used_height, "used_height", "Rack space that it and its contents fill.").total(kHeight),
      row(&T::mtbf, "mtbf", "Mean time between failures of any part, cables included; `none` if no part states one.")
          .total(kFailures)
          .or_none(),
      row(&T::tco, "tco",
          "`cost`, the electricity for `power` times `pue` over `lifetime`, and all else that its terms add.")
          .total(kCensus | kPower | kCost | kSite),
      row(&T::carbon, "carbon", "CO2 emitted for that electricity.").total(kPower | kSite),
      row(&T::water, "water", "Water that its cooling uses up.").total(kPower | kSite).added_later(),
      row(&T::device_hours, "device_hours", "The hours of use that its accelerators give, or without any, its CPUs.")
          .total(kCensus | kSite)
          .added_later(),
      row(&T::cost_per_device_hour, "cost_per_device_hour", "`tco` over `device_hours`.")
          .total(kCensus | kPower | kCost | kSite)
          .added_later(),
      row(&T::delivered_by, "delivered_by", "The last `delivery` of any of its devices.")
          .total(kCensus | kSite)
          .added_later(),
  };
  return fields;
}

const Fields& fields_of(Of<FabricTotals> /*tag*/) {
  using T = FabricTotals;
  static const Rows<T> row;
  static const Fields fields = {
      row(&T::topology, "topology", "The name of its topology.").is(Role::Detail),
      row(&T::copies, "copies", "How often the system has it.").is(Role::Detail),
      row(&T::switch_count, "switch_count", "Switches.").total(kWiring),
      row(&T::cable_count, "cable_count", "Cables.").total(kWiring),
      row(&T::tiers, "tiers", "Levels of switches.").total(kWiring),
      row(&T::diameter, "diameter", "Links on the longest route between two endpoints.").total(kWiring),
      row(&T::bisection_bandwidth, "bisection_bandwidth", "One direction, between two halves of the endpoints.")
          .total(kWiring),
      row(&T::power, "power", "Draw of its switches and cables.").total(kWiring),
      row(&T::cost, "cost", "Price of its switches and cables.").total(kWiring),
      row(&T::switches_by_tier, "switches_by_tier", "Switches on each level, leaves first.").total(kWiring),
      row(&T::cables_by_tier, "cables_by_tier", "Cables beneath each level, or of each kind, endpoints' first.")
          .total(kWiring),
  };
  return fields;
}

const Fields& fields_of(Of<SystemTotals> /*tag*/) {
  static const Rows<SystemTotals> row;
  static const Fields fields =
      Fields{row(&SystemTotals::label, "name")} + fields_of(Of<ContainerTotals>{}) +
      Fields{row(&SystemTotals::tco_by_item, "tco_by_item"), row(&SystemTotals::fabrics, "fabrics")};
  return fields;
}

}  // namespace xhs::inline ir
