#include "passes/hardware/totals.h"

#include <algorithm>

#include "ir/support/limits.h"
#include "ir/support/units.h"

namespace xhs::passes {
namespace {

constexpr std::string_view kFields[] = {"power", "cost", "weight", "height", "mtbf"};
constexpr std::string_view kOwnShares[] = {"base_power", "base_cost", "base_weight", "height", "base_mtbf"};

double failure_rate(Object& object, std::string_view mtbf) {
  const std::optional<Time> mean = read_optional<Time>(object, mtbf);
  return mean ? 1 / mean->value : 0;
}

Count times(Object& owner, Count copies, Count each) {
  if (real(copies) * real(each) > real(limits::kParts)) {
    throw Failure(fault_in(owner, {}, Code::Limit,
                           text("`{}` may hold at most {} parts", owner.name(), grouped(limits::kParts))));
  }
  return copies * each;
}

}  // namespace

Dimension dimension_of(Measure measure) {
  constexpr Dimension kDimensions[] = {Power::kDimension, Money::kDimension, Mass::kDimension, Height::kDimension,
                                       Rate::kDimension};
  return kDimensions[static_cast<int>(measure)];
}

void Sum::add(const Sum& other, double times) {
  if (times == 0) return;
  known += other.known * times;
  for (const std::string& name : other.missing) {
    if (std::ranges::count(missing, name) == 0) missing.push_back(name);
  }
}

const Census& Totals::census(Object& hardware) {
  if (const auto known = censuses_.find(&hardware); known != censuses_.end()) return known->second;
  const Kind kind = hardware.kind();
  Census all{kind == Kind::Accelerator ? 1 : 0, kind == Kind::Cpu ? 1 : 0, 0, is_container(hardware) ? 0 : 1};
  if (Object* memory = kind == Kind::Accelerator ? read<Object*>(hardware, "memory") : nullptr)
    all.memory = read<Bytes>(*memory, "capacity");
  for (const Branch& branch : design_.contents(hardware).parts.branches) {
    const Census& each = census(*branch.element);
    all.devices += times(hardware, branch.count, each.devices);
    all.accelerators += branch.count * each.accelerators;
    all.cpus += branch.count * each.cpus;
    all.nodes += times(hardware, branch.count, each.nodes);
    all.memory += real(branch.count) * each.memory;
  }
  if (kind == Kind::Node) all.nodes = std::max<Count>(1, all.nodes);  // a chassis of nodes is not a further node
  return censuses_[&hardware] = all;
}

const NetworkCensus& Totals::network_census(Object& hardware) {
  if (const auto known = network_censuses_.find(&hardware); known != network_censuses_.end()) return known->second;
  NetworkCensus all{.switches = hardware.kind() == Kind::Switch ? 1 : 0};
  if (is_container(hardware) && hardware.kind() > Kind::Node) {
    for (const Branch& branch : design_.contents(hardware).parts.branches) {
      const NetworkCensus& each = network_census(*branch.element);
      all.racks += times(hardware, branch.count, each.racks);
      all.switches += times(hardware, branch.count, each.switches);
      all.cables += times(hardware, branch.count, each.cables);
    }
    const Wiring& wiring = design_.wiring(hardware);
    for (const Link& link : wiring.links) all.cables += link_cables(link).count;
    for (const Fabric& fabric : wiring.fabrics) {
      const BuiltFabric& made = built(fabric);
      all.racks += made.network_racks;
      all.switches += made.switches;
      for (const Count cables : made.cables) all.cables += cables;
    }
    if (hardware.kind() == Kind::Rack) all.racks = std::max<Count>(1, all.racks);
  }
  return network_censuses_[&hardware] = all;
}

const BuiltFabric& Totals::built(const Fabric& fabric) {
  if (const auto known = built_.find(&fabric); known != built_.end()) return known->second;
  BuiltFabric made = build_fabric(fabric, *this);
  return built_[&fabric] = std::move(made);
}

Sum Totals::own(Object& device, Measure measure) {
  const std::string_view field = kFields[static_cast<int>(measure)];
  if (measure == Measure::FailureRate) return {failure_rate(device, field)};
  if (device.schema->find(field) == nullptr) return {};
  std::optional<double> figure = read_optional<double>(device, field);
  if (measure == Measure::Power && device.schema->find("power_cap") != nullptr) {
    if (const std::optional<double> cap = read_optional<double>(device, "power_cap"))
      figure = std::min(*cap, figure.value_or(*cap));
  }
  return figure ? Sum{*figure} : Sum{0, {device.name()}};
}

const Sum& Totals::sum(Object& hardware, Measure measure) {
  auto& sums = sums_[static_cast<int>(measure)];
  if (const auto known = sums.find(&hardware); known != sums.end()) return known->second;
  Sum all;
  const std::string_view field = kFields[static_cast<int>(measure)];
  if (!is_container(hardware)) {
    all = own(hardware, measure);
  } else if (measure <= Measure::Weight && is_written(hardware, field)) {
    all.known = read<double>(hardware, field);
  } else {
    for (const Term& term : terms(hardware, measure)) all.add(term.each, real(term.count));
  }
  if (!std::isfinite(all.known))
    throw Failure(fault_in(hardware, {}, Code::Range, text("the {} of `{}` overflows", field, hardware.name())));
  return sums[&hardware] = std::move(all);
}

Sum Totals::sum(const BuiltFabric& fabric, Measure measure) {
  Sum all;
  for (const Purchase& purchase : fabric.purchases) all.add(sum(*purchase.part, measure), real(purchase.count));
  if (fabric.ideal() && measure <= Measure::Cost) {
    const std::optional<double> each = read_optional<double>(
        fabric.site->settings(), measure == Measure::Power ? "power_per_device" : "cost_per_device");
    all.add(each ? Sum{*each} : Sum{0, {text("{}{}", kIdealFabric, fabric.fabric().name)}},
            real(fabric.site->ends.devices));
  }
  return all;
}

std::vector<Term> Totals::terms(Object& container, Measure measure) {
  std::vector<Term> all;
  for (const Branch& branch : design_.contents(container).parts.branches)
    all.push_back({std::string(branch.name), branch.count, sum(*branch.element, measure), true});
  const Wiring& wiring = design_.wiring(container);
  for (const Fabric& fabric : wiring.fabrics) all.push_back({"fabric " + fabric.name, 1, sum(built(fabric), measure)});
  Sum cables;
  for (const Link& link : wiring.links) {
    if (const Purchase purchase = link_cables(link); purchase.part != nullptr)
      cables.add(sum(*purchase.part, measure), real(purchase.count));
  }
  all.push_back({"cables", 1, std::move(cables)});
  const std::string_view share = kOwnShares[static_cast<int>(measure)];
  all.push_back({std::string(share),
                 1,
                 {measure == Measure::FailureRate ? failure_rate(container, share) : read<double>(container, share)}});
  return all;
}

double site_figure(Object& hardware, std::string_view field) {
  return convert<double>(is_container(hardware) ? hardware.home->input(hardware, field)
                                                : schema_of(Kind::Cluster)->find(field)->fallback);
}

double Totals::floor_slots(Object& hardware) {
  constexpr double kUnitsInRack = 42;
  if (hardware.kind() == Kind::Rack) return 1;
  if (!is_container(hardware) || hardware.kind() < Kind::Rack)
    return sum(hardware, Measure::Height).known / kUnitsInRack;
  if (const auto known = slots_.find(&hardware); known != slots_.end()) return known->second;
  double slots = 0;
  for (const Branch& branch : design_.contents(hardware).parts.branches)
    slots += real(branch.count) * floor_slots(*branch.element);
  return slots_[&hardware] = slots;
}

double Totals::slots_before(Object& owner, const Branch& parts) {
  double slots = 0;
  for (const Branch& branch : design_.contents(owner).parts.branches) {
    const bool within = branch.name == parts.name && parts.first < branch.first + branch.count;
    slots += real(within ? parts.first - branch.first : branch.count) * floor_slots(*branch.element);
    if (within) break;
  }
  return slots;
}

Value Totals::named_of_fabric(const BuiltFabric& fabric, std::string_view name, std::vector<std::string>& missing) {
  const Bill& bill = fabric.topology->bill();
  if (name == "switch_count") return fabric.switches;
  if (name == "tiers") return count_of(bill.switches);
  if (name == "diameter") return bill.diameter;
  if (name == "bisection_bandwidth") return bill.bisection;
  if (name == "power" || name == "cost") {
    const Measure measure = name == "power" ? Measure::Power : Measure::Cost;
    const Sum all = sum(fabric, measure);
    missing = all.missing;
    return Number{all.known, dimension_of(measure)};
  }
  List list;
  Count cables = 0;
  for (const Count count : name == "switches_by_tier" ? bill.switches : fabric.cables) {
    list.add(count);
    cables += count;
  }
  return name == "cable_count" ? Value(cables) : Value(std::move(list));
}

Value Totals::named(Object& object, std::string_view name, std::vector<std::string>& missing) {
  if (object.kind() == Kind::Fabric) {
    const std::vector<Fabric>& fabrics = design_.wiring(*object.fabric_owner).fabrics;
    return named_of_fabric(built(*std::ranges::find(fabrics, object.fabric->name, &Fabric::name)), name, missing);
  }
  if (name == "accelerator_count") return census(object).accelerators;
  if (name == "cpu_count") return census(object).cpus;
  if (name == "node_count") return census(object).nodes;
  if (name == "memory_capacity") return census(object).memory;
  if (name == "rack_count") return network_census(object).racks;
  if (name == "switch_count") return network_census(object).switches;
  if (name == "cable_count") return network_census(object).cables;
  if (name == "used_height") return Height{sum(object, Measure::Height).known};
  if (name == "mtbf") {
    const double rate = sum(object, Measure::FailureRate).known;
    return rate > 0 ? Value(Time{1 / rate}) : Value();
  }
  Sum all;
  if (name == "tco" || name == "carbon") {
    const auto site = [&](std::string_view field) { return site_figure(object, field); };
    all.add(sum(object, Measure::Power),
            site("pue") * site("lifetime") * site(name == "tco" ? "energy_price" : "carbon_intensity"));
    if (name == "tco") all.add(sum(object, Measure::Cost), 1);
  } else {
    all = sum(object, static_cast<Measure>(std::ranges::find(kFields, name) - kFields));
  }
  missing = all.missing;
  return Number{all.known, schema_of(Kind::Cluster)->find(name)->type.dimension};
}

}  // namespace xhs::passes
