#include "passes/hardware/totals.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <numeric>

#include "ir/support/limits.h"
#include "ir/support/units.h"
#include "passes/hardware/ownership.h"

namespace xhs::passes {
namespace {

constexpr Power kUncapped{std::numeric_limits<double>::infinity()};

// As messages name them, by Measure.
constexpr std::string_view kSumNames[] = {"power", "cost", "weight", "height", "mtbf"};
constexpr std::string_view kBaseNames[] = {"base_power", "base_cost", "base_weight", "height", "base_mtbf"};

template <class Q>
std::optional<double> in_base_units(const std::optional<Q>& quantity) {
  return quantity ? std::optional(quantity->value) : std::nullopt;
}

double failure_rate(const std::optional<Time>& mtbf) { return mtbf ? 1 / mtbf->value : 0; }

template <class Q>
Partial<Q> partial(Sum sum) {
  return {{sum.known}, std::move(sum.missing)};
}

/// Only a cable is no Part.
const Part* as_part(const Item& item) { return item.kind == Kind::Cable ? nullptr : static_cast<const Part*>(&item); }

/// `racks[0..<4].servers[0..<2]` as `racks.servers.`
std::string without_indices(const std::string& path) {
  std::string plain;
  bool skipping = false;
  for (const char c : path) {
    if (!skipping && c != '[') plain += c;
    skipping = c == '[' || (skipping && c != ']');
  }
  return plain.empty() ? plain : plain + '.';
}

Count times(const Part& owner, Count copies, Count each) {
  if (real(copies) * real(each) > real(limits::kParts)) {
    throw Failure(
        fault_in(owner, Code::Limit, text("`{}` may hold at most {} parts", owner.name, grouped(limits::kParts))));
  }
  return copies * each;
}

}  // namespace

Dimension dimension_of(Measure measure) {
  constexpr Dimension kDimensions[] = {Power::kDimension, Money::kDimension, Mass::kDimension, Height::kDimension,
                                       Rate::kDimension};
  return kDimensions[static_cast<int>(measure)];
}

std::optional<double> figure_of(const Item& item, Measure measure) {
  const Part* part = as_part(item);
  switch (measure) {
    case Measure::Power:
      if (part != nullptr && part->power_cap) return std::min(*part->power_cap, item.power.value_or(kUncapped)).value;
      return in_base_units(item.power);
    case Measure::Cost: return in_base_units(item.cost);
    case Measure::Weight: return in_base_units(item.weight);
    default: break;
  }
  if (part != nullptr && part->is_container()) return std::nullopt;
  if (measure == Measure::FailureRate) return failure_rate(item.mtbf);
  return part != nullptr ? part->height.value : 0;
}

double base_of(const Part& container, Measure measure) {
  switch (measure) {
    case Measure::Power: return container.base_power.value;
    case Measure::Cost: return container.base_cost.value;
    case Measure::Weight: return container.base_weight.value;
    case Measure::Height: return container.height.value;
    default: return failure_rate(container.base_mtbf);
  }
}

std::optional<double> limit_of(const Part& container, Measure measure) {
  switch (measure) {
    case Measure::Power: return in_base_units(container.max_power);
    case Measure::Weight: return in_base_units(container.max_weight);
    case Measure::Height: return in_base_units(container.max_height);
    default: return std::nullopt;
  }
}

void Sum::add(const Sum& other, double times) {
  if (times == 0) return;
  known += other.known * times;
  for (const std::string& name : other.missing) {
    if (std::ranges::count(missing, name) == 0) missing.push_back(name);
  }
}

const Census& Totals::census(const Part& hardware) {
  if (const auto known = censuses_.find(&hardware); known != censuses_.end()) return known->second;
  const Kind kind = hardware.kind;
  Census all{kind == Kind::Accelerator ? 1 : 0, kind == Kind::Cpu ? 1 : 0, 0, hardware.is_container() ? 0 : 1};
  if (kind == Kind::Accelerator && hardware.memory != nullptr) all.memory = hardware.memory->capacity;
  for (const Slice& slice : hardware.parts.slices) {
    const Census& each = census(*slice.part);
    all.devices += times(hardware, slice.count, each.devices);
    all.accelerators += slice.count * each.accelerators;
    all.cpus += slice.count * each.cpus;
    all.nodes += times(hardware, slice.count, each.nodes);
    all.memory += real(slice.count) * each.memory;
  }
  if (kind == Kind::Node) all.nodes = std::max<Count>(1, all.nodes);  // a chassis of nodes is not a further node
  return censuses_[&hardware] = all;
}

const NetworkCensus& Totals::network_census(const Part& hardware) {
  if (const auto known = network_censuses_.find(&hardware); known != network_censuses_.end()) return known->second;
  NetworkCensus all{.switches = hardware.kind == Kind::Switch ? 1 : 0};
  if (hardware.is_container() && hardware.kind > Kind::Node) {
    for (const Slice& slice : hardware.parts.slices) {
      const NetworkCensus& each = network_census(*slice.part);
      all.racks += times(hardware, slice.count, each.racks);
      all.switches += times(hardware, slice.count, each.switches);
      all.cables += times(hardware, slice.count, each.cables);
    }
    for (const Link& link : hardware.links) all.cables += link_cables(link).count;
    for (const Fabric& fabric : hardware.fabrics) {
      const BuiltFabric& made = built(fabric);
      all.racks += made.network_racks;
      all.switches += made.switches;
      for (const Count cables : made.cables) all.cables += cables;
    }
    if (hardware.kind == Kind::Rack) all.racks = std::max<Count>(1, all.racks);
  }
  return network_censuses_[&hardware] = all;
}

const BuiltFabric& Totals::built(const Fabric& fabric) {
  if (const auto known = built_.find(&fabric); known != built_.end()) return known->second;
  BuiltFabric made = build_fabric(fabric, *this);
  return built_[&fabric] = std::move(made);
}

Sum Totals::sum_of_terms(const Part& container, Measure measure) {
  Sum all;
  for (const Term& term : terms(container, measure)) all.add(term.each, real(term.count));
  return all;
}

const Sum& Totals::sum(const Item& item, Measure measure) {
  auto& sums = sums_[static_cast<int>(measure)];
  if (const auto known = sums.find(&item); known != sums.end()) return known->second;
  Sum all;
  if (const std::optional<double> stated = figure_of(item, measure)) {
    all.known = *stated;
  } else if (among(item.kind, kContainers)) {
    all = sum_of_terms(*as_part(item), measure);
  } else {
    all.missing = {item.name};
  }
  if (!std::isfinite(all.known)) {
    throw Failure(
        fault_in(item, Code::Range, text("the {} of `{}` overflows", kSumNames[static_cast<int>(measure)], item.name)));
  }
  return sums[&item] = std::move(all);
}

Sum Totals::sum(const BuiltFabric& fabric, Measure measure) {
  Sum all;
  for (const Purchase& purchase : fabric.purchases) all.add(sum(*purchase.item, measure), real(purchase.count));
  if (fabric.ideal() && measure <= Measure::Cost) {
    const TopologySettings& settings = fabric.site->settings();
    const std::optional<double> each =
        measure == Measure::Power ? in_base_units(settings.power_per_device) : in_base_units(settings.cost_per_device);
    all.add(each ? Sum{*each} : Sum{0, {text("{}{}", kIdealFabric, fabric.fabric().name)}},
            real(fabric.site->ends.devices));
  }
  return all;
}

std::vector<Term> Totals::terms(const Part& container, Measure measure) {
  std::vector<Term> all;
  all.reserve(container.parts.slices.size() + container.fabrics.size());
  for (const Slice& slice : container.parts.slices)
    all.push_back({std::string(slice.name), slice.count, sum(*slice.part, measure), true});
  for (const Fabric& fabric : container.fabrics)
    all.push_back({"fabric " + fabric.name, 1, sum(built(fabric), measure)});
  Sum cables;
  for (const Link& link : container.links) {
    if (link.cable != nullptr) cables.add(sum(*link.cable, measure), real(link_cables(link).count));
  }
  all.push_back({"cables", 1, std::move(cables)});
  all.push_back({std::string(kBaseNames[static_cast<int>(measure)]), 1, {base_of(container, measure)}});
  return all;
}

double Totals::floor_slots(const Part& hardware) {
  constexpr double kUnitsInRack = 42;
  if (hardware.kind == Kind::Rack) return 1;
  if (!hardware.is_container() || hardware.kind < Kind::Rack)
    return sum(hardware, Measure::Height).known / kUnitsInRack;
  if (const auto known = slots_.find(&hardware); known != slots_.end()) return known->second;
  double slots = 0;
  for (const Slice& slice : hardware.parts.slices) slots += real(slice.count) * floor_slots(*slice.part);
  return slots_[&hardware] = slots;
}

double Totals::slots_before(const Part& owner, const Slice& parts) {
  double slots = 0;
  for (const Slice& slice : owner.parts.slices) {
    const bool within = slice.name == parts.name && parts.first < slice.first + slice.count;
    slots += real(within ? parts.first - slice.first : slice.count) * floor_slots(*slice.part);
    if (within) break;
  }
  return slots;
}

FabricTotals Totals::of(const Fabric& fabric) {
  const BuiltFabric& made = built(fabric);
  const Bill& bill = made.topology->bill();
  return {.topology = fabric.topology.kind,
          .switch_count = made.switches,
          .cable_count = std::accumulate(made.cables.begin(), made.cables.end(), Count{0}),
          .tiers = count_of(bill.switches),
          .diameter = bill.diameter,
          .bisection_bandwidth = bill.bisection,
          .power = partial<Power>(sum(made, Measure::Power)),
          .cost = partial<Money>(sum(made, Measure::Cost)),
          .switches_by_tier = bill.switches,
          .cables_by_tier = made.cables};
}

ContainerTotals Totals::of(const Part& hardware, Aspects aspects) {
  const auto has = [&](Aspects needed) { return (aspects & needed) == needed; };
  ContainerTotals totals;
  if (has(kPower)) totals.power = partial<Power>(sum(hardware, Measure::Power));
  if (has(kCost)) totals.cost = partial<Money>(sum(hardware, Measure::Cost));
  if (has(kWeight)) totals.weight = {sum(hardware, Measure::Weight).known};
  if (has(kHeight)) totals.used_height = {sum(hardware, Measure::Height).known};
  if (has(kCensus)) {
    const Census& parts = census(hardware);
    totals.accelerator_count = parts.accelerators;
    totals.cpu_count = parts.cpus;
    totals.node_count = parts.nodes;
    totals.memory_capacity = parts.memory;
  }
  if (has(kWiring)) {
    const NetworkCensus& network = network_census(hardware);
    totals.rack_count = network.racks;
    totals.switch_count = network.switches;
    totals.cable_count = network.cables;
  }
  if (const double failures = has(kFailures) ? sum(hardware, Measure::FailureRate).known : 0; failures > 0)
    totals.mtbf = Time{1 / failures};
  if (!has(kSite)) return totals;
  const Ownership ownership = ownership_of(*this, hardware, aspects);
  // What is unknown does not matter where it is multiplied by nothing.
  const auto missing_if = [](bool matters, const auto& total) {
    return matters ? total.missing : std::vector<std::string>();
  };
  totals.carbon = {ownership.carbon, missing_if(ownership.emits, totals.power)};
  totals.water = {ownership.water, missing_if(ownership.uses_water, totals.power)};
  totals.device_hours = ownership.device_time / kHour;
  totals.delivered_by = ownership.delivered_by;
  Sum tco{sum_of(ownership.costs).value, missing_if(ownership.pays_for_power, totals.power)};
  tco.add({0, missing_if(ownership.pays_for_price, totals.cost)}, 1);
  totals.tco = partial<Money>(std::move(tco));
  if (totals.device_hours > 0)
    totals.cost_per_device_hour = {totals.tco.known / totals.device_hours, totals.tco.missing};
  return totals;
}

SystemTotals Totals::of_system(const Part& system) {
  SystemTotals totals{of(system), system.origin.label, ownership_of(*this, system).costs};
  const std::vector<Occurrence> all = occurrences(system);
  for (const Occurrence& occurrence : llvm::reverse(all)) {
    for (const Fabric& fabric : occurrence.part->fabrics) {
      std::string name = without_indices(occurrence.path) + fabric.name;
      if (find_named(totals.fabrics, name) != nullptr) name = text("{}.{}", occurrence.path, fabric.name);
      totals.fabrics.emplace_back(std::move(name), of(fabric)).value.copies = occurrence.copies;
    }
  }
  return totals;
}

}  // namespace xhs::passes
