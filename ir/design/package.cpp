#include "ir/design/package.h"

#include <numbers>

#include "ir/design/hardware.h"

namespace xhs::inline ir {
namespace {

/// The wafer's area over the die's, less the dies that its edge cuts (Hennessy and Patterson, 2019). A die as large as
/// the wafer is one.
double dies_on_wafer(const Die& die) {
  const double diameter = die.process.wafer_diameter.value;
  const double whole = std::numbers::pi * diameter * diameter / 4 / die.area.value;
  const double cut = std::numbers::pi * diameter / std::sqrt(2 * die.area.value);
  return std::max(1.0, whole - cut);
}

/// The negative binomial model (Stapper, 1973), over the area in which no spare can stand in for a defect.
double yield_of(const Die& die) {
  constexpr double kClustering = 3;
  const double defects = die.area * (1 - die.redundancy) * die.process.defect_density;
  return std::pow(1 + defects / kClustering, -kClustering);
}

/// Between two places drawn evenly from so many in a line.
double mean_distance(Count places) { return ratio(places * places - 1, 3 * places); }

}  // namespace

Floorplan floorplan_of(const Assembly& assembly) {
  Count count = 0;
  Area area;
  for (const Die& die : assembly.dies) {
    count += die.stacked ? 0 : 1;
    area += die.stacked ? Area{} : die.area;
  }
  Count rows = 1;
  for (Count more = 2; more * more <= count; ++more) rows = count % more == 0 ? more : rows;
  return {rows, count / rows, {std::sqrt(area.value / real(count))}};
}

Area interposer_area(const Assembly& assembly) {
  Area area;
  for (const Die& die : assembly.dies) area += die.stacked ? Area{} : die.area;
  for (const Part* stack : assembly.stacks) area += stack->area;
  return area;
}

Bandwidth link_bandwidth(const Assembly& assembly) {
  return assembly.die_bandwidth.value_or(assembly.packaging->link_density * floorplan_of(assembly).side);
}

/// Addresses are interleaved over the stacks, so every die reads from all alike, and the slowest stack sets the pace.
/// Of all that is read, the share on one side of the middle cut times that on the other crosses it in each direction.
Bandwidth memory_bandwidth(const Assembly& assembly) {
  const Part* slowest =
      std::ranges::min(assembly.stacks, {}, [](const Part* own) { return own->bandwidth / own->capacity; });
  Bandwidth of_stacks;
  for (const Part* stack : assembly.stacks) of_stacks += slowest->bandwidth * (stack->capacity / slowest->capacity);
  const Floorplan plan = floorplan_of(assembly);
  if (plan.columns == 1) return of_stacks;
  const double one_side = ratio(plan.columns / 2, plan.columns);
  return std::min(of_stacks, real(plan.rows) * link_bandwidth(assembly) / (one_side * (1 - one_side)));
}

std::optional<Power> rated_power(const Assembly& assembly) {
  const Floorplan plan = floorplan_of(assembly);
  const double hops = mean_distance(plan.rows) + mean_distance(plan.columns);
  Power power = hops * memory_bandwidth(assembly) * assembly.packaging->link_energy;
  for (const Die& die : assembly.dies) power += die.power;
  for (const Part* stack : assembly.stacks) {
    if (!stack->power) return std::nullopt;
    power += *stack->power;
  }
  return power;
}

/// Dies and stacks are tested before they are bonded, and one bad bond loses the package (Feng and Ma, 2022).
std::optional<Money> manufacturing_cost(const Assembly& assembly) {
  const Packaging& packaging = *assembly.packaging;
  Money bonded = interposer_area(assembly) * packaging.area_price;
  for (const Die& die : assembly.dies) bonded += die.process.wafer_cost / (dies_on_wafer(die) * yield_of(die));
  for (const Part* stack : assembly.stacks) {
    if (!stack->cost) return std::nullopt;
    bonded += *stack->cost;
  }
  const double bonds = real(count_of(assembly.dies) + count_of(assembly.stacks));
  return bonded / std::pow(packaging.bond_yield, bonds) + packaging.base_cost;
}

}  // namespace xhs::inline ir
