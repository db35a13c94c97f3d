// The report's pictures of the hardware.
#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/support/text.h"
#include "passes/hardware/bill.h"
#include "tools/report/report.h"

namespace xhs::tools {

using passes::Measure;

Map draw_topology(passes::BuiltSystem system) {
  const std::vector<Occurrence> all = occurrences(system.root);
  std::map<const Part*, Count> depths;
  std::map<const Part*, Count> numbers;
  for (const Occurrence& occurrence : all) numbers.emplace(occurrence.part, numbers.size());
  std::vector<Map> nodes(all.size());
  List edges;
  for (const Occurrence& occurrence : llvm::reverse(all)) {
    const Part& part = *occurrence.part;
    const Count depth = depths[&part];
    nodes[numbers[&part]] = {{"name", part.name},
                             {"note", text("{} in all", grouped(occurrence.copies))},
                             {"detail", part.origin.label},
                             {"depth", depth},
                             {"kind", std::string(kind_name(part.kind))}};
    if (!part.is_container()) continue;
    std::map<Count, Count> held;
    for (const Slice& slice : part.parts.slices) {
      held[numbers[slice.part]] += slice.count;
      depths[slice.part] = std::max(depths[slice.part], depth + 1);
    }
    for (const auto& [inner, count] : held)
      edges.add(Map{{"from", numbers[&part]}, {"to", inner}, {"label", "x " + grouped(count)}, {"wire", false}});
    for (const Fabric& fabric : part.fabrics) {
      const passes::Bill& bill = system.totals.built(fabric).topology->bill();
      std::vector<std::string> tiers;
      tiers.reserve(bill.switches.size());
      for (const Count switches : bill.switches) tiers.push_back(grouped(switches));
      const Count own = count_of(nodes);
      nodes.push_back({{"name", text("{}: {}", fabric.name, name_of(fabric.topology.kind))},
                       {"note", tiers.empty() ? show(bill.bisection) : join(tiers, " + ") + " switches"},
                       {"detail", text("{}; bisection {}", fabric.topology.origin.label, show(bill.bisection))},
                       {"depth", depth + 1},
                       {"kind", "fabric"}});
      edges.add(Map{{"from", numbers[&part]}, {"to", own}, {"label", ""}, {"wire", false}});
      std::set<Count> ends;
      for_each_leaf(fabric.endpoints, part, [&](const Slice& leaf, const Part& holder, Count) {
        ends.insert(numbers[leaf.is_port() ? &holder : leaf.part]);
      });
      for (const Count end : ends) edges.add(Map{{"from", own}, {"to", end}, {"label", ""}, {"wire", true}});
    }
  }
  List listed;
  for (Map& node : nodes) listed.add(std::move(node));
  return {{"nodes", std::move(listed)}, {"edges", std::move(edges)}};
}

List draw_racks(passes::BuiltSystem system) {
  passes::Totals& totals = system.totals;
  List racks;
  for (const Occurrence& occurrence : occurrences(system.root)) {
    const Part& rack = *occurrence.part;
    if (rack.kind != Kind::Rack) continue;
    const std::vector<passes::Term> powers = totals.terms(rack, Measure::Power);
    List units;
    for (const passes::Term& term : totals.terms(rack, Measure::Height)) {
      const auto power = std::ranges::find(powers, term.name, &passes::Term::name);
      if (term.each.known > 0)
        units.add(Map{{"name", term.name},
                      {"count", term.count},
                      {"height", term.each.known},
                      {"power", power != powers.end() ? show(Power{power->each.known}) : ""}});
    }
    const std::string limit = rack.max_power ? " of " + show(*rack.max_power) : "";
    const double power = totals.sum(rack, Measure::Power).known;
    racks.add(Map{{"name", text("{} x {}", grouped(occurrence.copies), rack.name)},
                  {"height", passes::limit_of(rack, Measure::Height).value_or(totals.sum(rack, Measure::Height).known)},
                  {"power", show(Power{power}) + limit},
                  {"units", std::move(units)}});
  }
  return racks;
}

Map draw_bill(passes::BuiltSystem system) {
  std::map<std::string, double> costs;
  std::map<std::string, std::string> notes;
  for (const passes::BillLine& line : passes::bill_of(system)) {
    const std::string name = line.part.substr(0, line.part.find('('));
    const std::optional<double> cost = line.cost.counted();
    if (cost && *cost > 0) costs[name] += *cost * line.count;
    if (llvm::StringRef(line.source()).contains_insensitive("estimat")) notes[name] = line.source();
    if (!cost || !line.power.counted())
      notes[name] = text("Its {} is not given, so the total lacks it.", cost ? "power" : "price");
  }
  List parts;
  for (const auto& [name, cost] : costs) parts.add(Map{{"name", name}, {"value", cost}, {"text", show(Money{cost})}});
  List estimates;
  for (const auto& [name, note] : notes) estimates.add(List{name, note});
  return {{"costs", std::move(parts)}, {"estimates", std::move(estimates)}};
}

}  // namespace xhs::tools
