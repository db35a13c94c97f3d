// The bill of materials as CSV.
#include "ir/support/units.h"
#include "passes/hardware/bill.h"
#include "tools/emit/emit.h"
#include "tools/records/csv.h"

namespace xhs::tools {
namespace {

/// `multimode, 400 Gb/s, to 50 m`: one template makes cables of many rates.
std::string describe_cable(const Cable& cable) {
  std::vector<std::string> words = {cable.name};
  if (!cable.protocols.empty()) words.push_back(text("{:g} Gb/s", cable.protocols[0]->bandwidth.value * 8 / 1e9));
  if (cable.breakout > 1) words.push_back(text("split in {}", cable.breakout));
  if (cable.reach) words.push_back(text("to {}", show(*cable.reach)));
  return join(words);
}

/// `server_rack of 4 x dgx_h100`: by its first list of parts, rather than by its template's arguments.
std::string describe_container(const Part& container) {
  const std::vector<Slice>& parts = container.parts.slices;
  if (container.origin.label == container.name || parts.empty()) return container.name;
  return text("{} of {} x {}", container.name, grouped(parts[0].count), parts[0].part->name);
}

std::string readable_name(const passes::BillLine& line) {
  if (line.item == nullptr || line.item->origin.anonymous) return line.part;
  if (line.item->kind == Kind::Cable) return describe_cable(static_cast<const Cable&>(*line.item));
  return among(line.item->kind, kContainers) ? describe_container(static_cast<const Part&>(*line.item)) : line.part;
}

/// To cents, and to hundredths of a watt.
Value rounded(double figure) { return std::round(figure * 100) / 100; }

}  // namespace

std::string bill_of_materials(passes::BuiltSystem system, bool units) {
  const auto money = [&](const char* name) { return csv_heading(name, Money::kDimension, units); };
  const auto power = [&](const char* name) { return csv_heading(name, Power::kDimension, units); };
  std::string out = csv_row({"kind", "part", "role", "count", money("unit_cost"), money("cost"), power("unit_power"),
                             power("power"), "note", "source"});
  for (const passes::BillLine& line : passes::bill_of(system)) {
    const bool is_grouping =
        line.item != nullptr && (line.item->kind == Kind::Cable || among(line.item->kind, kContainers));
    // A pod that only gathers its racks, or a slot that its server pays for, is nothing to buy.
    if (is_grouping && line.cost.own == 0 && line.power.own == 0) continue;
    std::vector<Value> cells = {line.kind, readable_name(line), line.role, line.count};
    std::vector<std::string> notes;
    for (const auto& [name, figure] : {std::pair("cost", line.cost), std::pair("power", line.power)}) {
      const double each = figure.counted().value_or(0);
      cells.insert(cells.end(),
                   {each != 0 ? rounded(each) : Value(), each != 0 ? rounded(each * line.count) : Value()});
      if (figure.included || !figure.own)
        notes.push_back(text("{} {}", name, figure.included ? "included" : "unknown"));
      if (!figure.included && figure.own == 0) notes.push_back(text("no {} of its own", name));
    }
    cells.insert(cells.end(), {join(notes, "; "), line.source()});
    out += csv_row(cells);
  }
  return out;
}

}  // namespace xhs::tools
