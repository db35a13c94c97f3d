// The report's pictures of the hardware.
#include <llvm/ADT/STLExtras.h>

#include <set>

#include "ir/support/text.h"
#include "passes/hardware/bill.h"
#include "tools/report/report.h"

namespace xhs::tools {

using passes::Measure;

namespace {

/// The template of a rack's part, where the term is one.
std::string part_called(const Part& rack, const std::string& term) {
  const auto slice = std::ranges::find(rack.parts.slices, term, &Slice::name);
  return slice != rack.parts.slices.end() && std::ranges::count(rack.parts.slices, term, &Slice::name) == 1
             ? slice->part->name
             : term;
}

/// Those that hold the switches between racks, with each fabric's switches spread evenly.
void add_network_racks(passes::BuiltSystem system, List& racks) {
  for (const Occurrence& occurrence : occurrences(system.root)) {
    for (const Fabric& fabric : occurrence.part->fabrics) {
      const passes::BuiltFabric& built = system.totals.built(fabric);
      if (built.network_racks == 0) continue;
      List units;
      double height = 0;
      Power power;
      for (const passes::Purchase& purchase : built.purchases) {
        if (purchase.item == nullptr || purchase.item->kind != Kind::Switch) continue;
        const Count count = ceil_div(purchase.count, built.network_racks);
        const double each = passes::figure_of(*purchase.item, Measure::Height).value_or(1);
        const Power draw{passes::figure_of(*purchase.item, Measure::Power).value_or(0)};
        units.add(Map{{"name", purchase.item->name}, {"count", count}, {"height", each}, {"power", show(draw)}});
        height += real(count) * each;
        power += ratio(purchase.count, built.network_racks) * draw;
      }
      const Count copies = occurrence.copies * built.network_racks;
      racks.add(Map{{"name", text("{} x network rack of {}", grouped(copies), fabric.name)},
                    {"count", copies},
                    {"height", height},
                    {"power", text("{} on average", show(power))},
                    {"units", std::move(units)}});
    }
  }
}

/// Nothing if its source calls no figure an estimate. A price from another file than that source is the user's own.
std::optional<std::string> note_on(const passes::BillLine& line) {
  if (!llvm::StringRef(line.source()).contains_insensitive("estimat")) return std::nullopt;
  const Subject price(*line.item, line.item->cost);
  if (!price.written() || price.at().file == Subject(*line.item, line.item->source).at().file) return line.source();
  return text("Its price is the one given in {}. Other figures may be estimates.", price.at().file->path());
}

}  // namespace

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
        units.add(Map{{"name", part_called(rack, term.name)},
                      {"count", term.count},
                      {"height", term.each.known},
                      {"power", power != powers.end() ? show(Power{power->each.known}) : ""}});
    }
    const std::string limit = rack.max_power ? " of " + show(*rack.max_power) : "";
    const double power = totals.sum(rack, Measure::Power).known;
    racks.add(Map{{"name", text("{} x {}", grouped(occurrence.copies), rack.name)},
                  {"count", occurrence.copies},
                  {"height", passes::limit_of(rack, Measure::Height).value_or(totals.sum(rack, Measure::Height).known)},
                  {"power", show(Power{power}) + limit},
                  {"units", std::move(units)}});
  }
  add_network_racks(system, racks);
  return racks;
}

Map draw_ownership(const SystemTotals& system) {
  List items;
  for (const auto& [item, cost] : largest_first(system.tco_by_item))
    items.add(Map{{"name", item}, {"value", cost}, {"text", show(cost)}});
  return {{"items", std::move(items)},
          {"total", show(system.tco.known)},
          {"each_hour", system.device_hours > 0 ? show(system.cost_per_device_hour.known) : ""}};
}

Map draw_bill(passes::BuiltSystem system) {
  std::map<std::pair<std::string, double>, double> counts;
  std::map<std::string, std::string> notes;
  for (const passes::BillLine& line : passes::bill_of(system)) {
    const std::string name = line.part.substr(0, line.part.find('('));
    const std::optional<double> cost = line.cost.counted();
    if (cost && *cost > 0) counts[{name, *cost}] += line.count;
    if (std::optional<std::string> note = note_on(line)) notes[name] = std::move(*note);
    if (!cost || !line.power.counted())
      notes[name] = text("Its {} is not given, so the total lacks it.", cost ? "power" : "price");
  }
  List parts;
  Money total;
  for (const auto& [part, count] : counts) {
    const Money each{part.second};
    total += count * each;
    parts.add(Map{{"name", part.first},
                  {"count", show(count)},
                  {"each", show(each)},
                  {"value", count * each},
                  {"text", show(count * each)}});
  }
  List estimates;
  for (const auto& [name, note] : notes) estimates.add(List{name, note});
  return {{"costs", std::move(parts)}, {"total", show(total)}, {"estimates", std::move(estimates)}};
}

}  // namespace xhs::tools
