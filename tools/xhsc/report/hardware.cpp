// The report's pictures of the hardware.
#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "passes/hardware/cabling.h"
#include "tools/xhsc/emit/emit.h"
#include "tools/xhsc/report/report.h"

namespace xhs::tools {

using passes::Measure;

Map draw_topology(passes::Binding& binding) {
  const std::vector<Design::Occurrence> all = binding.design().occurrences(*binding.system());
  std::map<const Object*, Count> depths;
  std::map<const Object*, Count> numbers;
  for (const Design::Occurrence& occurrence : all) numbers.emplace(occurrence.object, numbers.size());
  std::vector<Map> nodes(all.size());
  List edges;
  for (const Design::Occurrence& occurrence : llvm::reverse(all)) {
    Object& part = *occurrence.object;
    const Count depth = depths[&part];
    nodes[numbers[&part]] = {{"name", part.name()},
                             {"note", text("{} in all", grouped(occurrence.copies))},
                             {"detail", part.label()},
                             {"depth", depth},
                             {"kind", std::string(kind_name(part.kind()))}};
    if (!is_container(part)) continue;
    std::map<Count, Count> held;
    for (const Branch& branch : binding.design().contents(part).parts.branches) {
      held[numbers[branch.element]] += branch.count;
      depths[branch.element] = std::max(depths[branch.element], depth + 1);
    }
    for (const auto& [inner, count] : held)
      edges.add(Map{{"from", numbers[&part]}, {"to", inner}, {"label", "x " + grouped(count)}, {"wire", false}});
    for (const Fabric& fabric : binding.design().wiring(part).fabrics) {
      const passes::Bill& bill = binding.totals().built(fabric).topology->bill();
      std::vector<std::string> tiers;
      tiers.reserve(bill.switches.size());
      for (const Count switches : bill.switches) tiers.push_back(grouped(switches));
      const Count own = count_of(nodes);
      nodes.push_back({{"name", text("{}: {}", fabric.name, fabric.topology->schema->name)},
                       {"note", tiers.empty() ? show(bill.bisection) : join(tiers, " + ") + " switches"},
                       {"detail", text("{}; bisection {}", fabric.topology->label(), show(bill.bisection))},
                       {"depth", depth + 1},
                       {"kind", "fabric"}});
      edges.add(Map{{"from", numbers[&part]}, {"to", own}, {"label", ""}, {"wire", false}});
      std::set<Count> ends;
      for_each_leaf(fabric.endpoints, part, [&](const Branch& leaf, Object& holder, Count) {
        ends.insert(numbers[leaf.port ? &holder : leaf.element]);
      });
      for (const Count end : ends) edges.add(Map{{"from", own}, {"to", end}, {"label", ""}, {"wire", true}});
    }
  }
  List listed;
  for (Map& node : nodes) listed.add(std::move(node));
  return {{"nodes", std::move(listed)}, {"edges", std::move(edges)}};
}

List draw_racks(passes::Binding& binding) {
  passes::Totals& totals = binding.totals();
  List racks;
  for (const Design::Occurrence& occurrence : binding.design().occurrences(*binding.system())) {
    Object& rack = *occurrence.object;
    if (rack.kind() != Kind::Rack) continue;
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
    const auto limit = read<Value>(rack, "max_power");
    const double power = totals.sum(rack, Measure::Power).known;
    racks.add(
        Map{{"name", text("{} x {}", grouped(occurrence.copies), rack.name())},
            {"height", read_optional<double>(rack, "max_height").value_or(totals.sum(rack, Measure::Height).known)},
            {"power", text("{}{}{}", show(Power{power}), limit.none() ? "" : " of ", limit.none() ? "" : show(limit))},
            {"units", std::move(units)}});
  }
  return racks;
}

Map draw_bill(passes::Binding& binding) {
  std::map<std::string, double> costs;
  std::map<std::string, std::string> notes;
  for (const BillLine& line : bill_lines(binding)) {
    const std::string name = line.part.substr(0, line.part.find('('));
    if (line.cost.value_or(0) > 0) costs[name] += *line.cost * line.count;
    if (llvm::StringRef(line.source).contains_insensitive("estimat")) notes[name] = line.source;
    if (!line.cost || !line.power)
      notes[name] = text("Its {} is not given, so the total lacks it.", line.cost ? "power" : "price");
  }
  List parts;
  for (const auto& [name, cost] : costs) parts.add(Map{{"name", name}, {"value", cost}, {"text", show(Money{cost})}});
  List estimates;
  for (const auto& [name, note] : notes) estimates.add(List{name, note});
  return {{"costs", std::move(parts)}, {"estimates", std::move(estimates)}};
}

}  // namespace xhs::tools
