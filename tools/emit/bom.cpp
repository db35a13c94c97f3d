// The bill of materials as CSV.
#include "passes/hardware/bill.h"
#include "tools/emit/emit.h"
#include "tools/records/csv.h"

namespace xhs::tools {

std::string bill_of_materials(passes::BuiltSystem system) {
  std::string out =
      csv_row({"kind", "part", "role", "count", "unit_cost", "cost", "unit_power", "power", "note", "source"});
  for (const passes::BillLine& line : passes::bill_of(system)) {
    std::vector<Value> cells = {line.kind, line.part, line.role, line.count};
    std::vector<std::string> notes;
    for (const auto& [name, figure] : {std::pair("cost", line.cost), std::pair("power", line.power)}) {
      const std::optional<double> each = figure.counted();
      cells.insert(cells.end(), {each ? Value(*each) : Value(), each ? Value(*each * line.count) : Value()});
      if (figure.included || !each) notes.push_back(text("{} {}", name, figure.included ? "included" : "unknown"));
    }
    cells.insert(cells.end(), {join(notes, "; "), line.source()});
    out += csv_row(cells);
  }
  return out;
}

}  // namespace xhs::tools
