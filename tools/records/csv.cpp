#include "tools/records/csv.h"

#include <algorithm>

#include "tools/records/records.h"
#include "tools/text/summary.h"

namespace xhs::tools {
namespace {

std::string cell(const Value& value) {
  if (value.none()) return "";
  if (value.number() != nullptr) return text("{}", value.number()->value);
  std::string plain = value.string() != nullptr ? *value.string() : show_exactly(value);
  // A spreadsheet would take such a cell for a formula.
  if (plain.find_first_of("=+-@\t\r") == 0) plain.insert(0, "'");
  if (plain.find_first_of(",\"\r\n") == std::string::npos) return plain;
  std::string quoted = "\"";
  for (const char c : plain) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// `W`, `B/s` or `USD/J`: the unit of a cell.
std::string base_unit(Dimension dimension) {
  constexpr std::string_view kBases[] = {"s", "B", "FLOP", "J", "m", "U", "kg", "USD"};
  static_assert(std::size(kBases) == Dimension::kBases);
  if (dimension == Power::kDimension) return "W";
  std::vector<std::string> above;
  std::string below;
  for (int base = 0; base < Dimension::kBases; ++base) {
    const auto exponent = dimension.exponents[base];
    const std::string unit = text("{}{}", kBases[base], std::abs(exponent) > 1 ? text("^{}", std::abs(exponent)) : "");
    if (exponent > 0) above.push_back(unit);
    if (exponent < 0) below += '/' + unit;
  }
  return (above.empty() ? "1" : join(above, " ")) + below;
}

}  // namespace

std::string csv_heading(const std::string& name, Dimension dimension, bool units) {
  return units && !dimension.plain() ? text("{} ({})", name, base_unit(dimension)) : name;
}

std::string csv_row(const std::vector<Value>& cells) {
  std::vector<std::string> written;
  std::ranges::transform(cells, std::back_inserter(written), cell);
  return join(written, ",") + '\n';
}

std::string designs_as_csv(const Space& space, std::span<const runtime::Outcome> designs,
                           const std::vector<driver::Input>& inputs, bool units) {
  std::vector<Value> head;
  std::map<std::string, std::size_t> columns;
  std::vector<std::vector<Value>> rows;
  std::size_t row = 0;
  const auto set = [&](const std::string& name, const Value& value) {
    const auto [column, added] = columns.try_emplace(name, head.size());
    if (added) head.emplace_back(name);
    if (rows.empty()) return;
    if (value.number() != nullptr) head[column->second] = csv_heading(name, value.number()->dimension, units);
    rows[row].resize(head.size());
    rows[row][column->second] = value;
  };
  const auto set_plain = [&](const std::string& prefix, const Map& record) {
    for (const auto& [key, value] : record.entries()) {
      if (value.map() == nullptr && value.list() == nullptr) set(prefix + show(key), value);
    }
  };
  for (const Global* param : space.params) set(param->name, {});
  for (const Goal& goal : space.goals) set(std::string(goal.value->at.text()), {});
  for (const Global* report : space.reports) set(report->name, {});
  set("feasible", {});
  for (const runtime::Outcome& design : designs) {
    row = rows.size();
    rows.emplace_back();
    for (const Map* named : {&design.params, &design.reports}) {
      for (const auto& [name, value] : named->entries()) set(show(name), value);
    }
    for (std::size_t i = 0; i < design.goals.size(); ++i)
      set(std::string(space.goals[i].value->at.text()), design.goals[i]);
    set("feasible", design.feasible());
    set_plain("system.", describe_system(design));
    const Map workloads = describe_workloads(design);
    for (const auto& [name, results] : workloads.entries()) {
      set_plain(show(name) + '.', *results.map());
      const Map& plan = *results.map()->field("plan")->map();
      set_plain(show(name) + ".plan.", plan);
      for (const std::string pool : {"prefill", "decode"}) {
        if (const Value* own = plan.field(pool); own != nullptr && own->map() != nullptr)
          set_plain(text("{}.plan.{}.", show(name), pool), *own->map());
      }
    }
    set("provenance", provenance_in_words(inputs));
    if (!design.feasible()) set("error", std::string(describe(design.first_error()->code).name));
  }
  // These come last, so that the other columns keep their places.
  const auto add_column = [&](const std::string& name, auto runtime::Odds::* figure) {
    if (columns.contains(name)) return;
    for (row = 0; row < rows.size(); ++row) {
      if (const std::optional<runtime::Odds>& odds = designs[row].odds) set(name, *odds.*figure);
    }
  };
  add_column("chance_best", &runtime::Odds::chance_best);
  add_column("regret", &runtime::Odds::regret);
  std::string out = csv_row(head);
  for (std::vector<Value>& cells : rows) {
    cells.resize(head.size());
    out += csv_row(cells);
  }
  return out;
}

}  // namespace xhs::tools
