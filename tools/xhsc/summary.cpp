#include "tools/xhsc/summary.h"

#include <algorithm>

#include "ir/support/units.h"
#include "runtime/workloads/plans.h"
#include "tools/xhsc/terminal.h"

namespace xhs::tools {
namespace {

/// A total that may be partial.
std::string show_total(const Map& totals, std::string_view name) {
  const Value* partial = totals.field("partial");
  const Value* gap = partial != nullptr ? partial->map()->field(name) : nullptr;
  if (gap == nullptr) return show(*totals.field(name));
  const Value& known = *gap->map()->field("known");
  return known.number()->value > 0 ? text("{} (partial)", show(known)) : "unknown";
}

std::string totals(const Map& system) {
  constexpr std::pair<std::string_view, std::string_view> kCounts[] = {
      {"accelerator_count", "accelerator"}, {"cpu_count", "CPU"},    {"node_count", "node"}, {"rack_count", "rack"},
      {"switch_count", "switch"},           {"cable_count", "cable"}};
  std::vector<std::string> counts;
  for (const auto& [key, noun] : kCounts) {
    if (const double count = system.field(key)->number()->value; count > 0)
      counts.push_back(counted(std::llround(count), noun));
  }
  Table table;
  for (const char* name : {"power", "cost", "tco", "carbon", "memory_capacity", "weight", "mtbf"}) {
    const Value& value = *system.field(name);
    const bool absent = value.number() != nullptr ? value.number()->value == 0 : std::string_view(name) == "mtbf";
    if (!absent) table.add({name, show_total(system, name)});
  }
  std::string out = (counts.empty() ? "" : text("  {}\n", join(counts))) + table.draw();
  for (const char* name : {"power", "cost"}) {
    if (!system.field(name)->none()) continue;
    std::vector<std::string> parts;
    for (const Value& part : system.field("partial")->map()->field(name)->map()->field("missing")->list()->values())
      parts.push_back(show(part));
    out += text("  The {} is partial: none is given for {}.\n", name, join(parts, ", ", " and "));
  }
  Table fabrics;
  for (const auto& [name, value] : system.field("fabrics")->map()->entries()) {
    const Map& fabric = *value.map();
    if (fabrics.empty())
      fabrics.add(
          {"fabric", "topology", "copies", "switches", "cables", "tiers", "diameter", "bisection", "power", "cost"});
    Table::Row row = {show(name)};
    for (const char* key : {"topology", "copies", "switch_count", "cable_count", "tiers", "diameter",
                            "bisection_bandwidth", "power", "cost"})
      row.push_back(show_total(fabric, key));
    fabrics.add(std::move(row));
  }
  return fabrics.empty() ? out : out + '\n' + fabrics.draw();
}

/// `compute 81%, recompute 9%`: the largest parts of a sum.
std::string shares(const Map& parts, bool of_sum) {
  constexpr double kLeast = 0.0005;
  std::vector<Map::Entry> ordered = parts.entries();
  const auto amount = [](const Map::Entry& part) { return part.second.number()->value; };
  std::ranges::stable_sort(ordered, std::greater<>(), amount);
  double sum = of_sum ? 0 : 1;
  for (const Map::Entry& part : ordered) sum += of_sum ? amount(part) : 0;
  std::vector<std::string> words;
  for (const Map::Entry& part : ordered) {
    if (amount(part) > kLeast * sum) words.push_back(text("{} {:.1f}%", show(part.first), 100 * amount(part) / sum));
  }
  return join(words);
}

std::string accuracy(const Map& calibration) {
  const Value* software = calibration.field("software");
  const Value& error = *calibration.field("error");
  const std::string name = show(*calibration.field("name"));
  if (name == "none") return "none: peak rates and no overheads";
  std::string words = *calibration.field("generic")->boolean() ? "generic, since the device has no measurements" : name;
  if (software != nullptr) words += text("; software {}", show(*software));
  const Value& gemm = *calibration.field("gemm_error");
  if (!error.none())
    return text("{}; {} mean error on measurements left out of the fit", words, show_percent(error.number()->value));
  if (gemm.none()) return words;
  return text("{}; its GEMMs had {} mean error, but no whole run like this was measured", words,
              show_percent(gemm.number()->value));
}

std::string curve(const Value* points) {
  if (points == nullptr) return "";
  Table table;
  for (const Value& point : points->list()->values()) {
    Table::Row names;
    Table::Row row;
    for (const auto& [key, value] : point.map()->entries()) {
      names.push_back(show(key));
      row.push_back(show_figure(show(key), value));
    }
    if (table.empty()) table.add(std::move(names));
    table.add(std::move(row));
  }
  return '\n' + table.draw();
}

}  // namespace

std::vector<Table::Row> workload_rows(const Map& results) {
  std::vector<Table::Row> rows;
  const auto add = [&](const char* label, const std::string& words) {
    if (!words.empty()) rows.push_back({label, words});
  };
  const auto part = [&](const char* key) { return results.field(key) != nullptr ? *results.field(key)->map() : Map{}; };
  add("plan", runtime::plan_in_words(part("plan")));
  for (const char* key : {"step_time",
                          "tokens_per_s",
                          "requests_per_s",
                          "requests_in_flight",
                          "cost_per_million_tokens",
                          "energy_per_token",
                          "mfu",
                          "time",
                          "lower_bound",
                          "task_count",
                          "fill",
                          "time_to_train",
                          "goodput",
                          "bus_bandwidth",
                          "flop_rate",
                          "exposed_communication",
                          "peak_memory",
                          "energy",
                          "devices_used",
                          "speedup"}) {
    if (const Value* value = results.field(key)) add(key, show_figure(key, *value));
  }
  if (const Value* samples = results.field("samples")) {
    for (const std::string key : {"ttft", "tpot"})
      add(key.c_str(),
          text("{} mean, {} at the 99th percentile", show(*results.field(key)), show(*results.field(key + "_p99"))));
    add("samples", text("{} requests, after a warm-up of {}", show(*samples), show(*results.field("warm_up"))));
  }
  for (const char* key : {"kv_transfer_time", "prefix_hit_rate", "preemptions_per_request"}) {
    if (const Value* value = results.field(key); value != nullptr && value->number()->value > 0)
      add(key, show_figure(key, *value));
  }
  if (const Value* why = results.field("no_speedup")) add("", show(*why));
  add("time went to", shares(part("breakdown"), true));
  add("critical path", shares(part("critical_path"), true));
  add("by device", shares(part("critical_path_by_device"), true));
  add("shares", shares(part("shares"), true));
  add("memory holds", shares(part("memory"), true));
  add("utilisation", shares(part("utilisation"), false));
  add("algorithms", runtime::plan_in_words(part("algorithms")));
  add("calibration", accuracy(part("calibration")));
  return rows;
}

std::string show_change(const Value& from, const Value& to) {
  if (from.number() == nullptr || to.number() == nullptr || from.number()->value == 0 ||
      from.number()->dimension != to.number()->dimension || equal(from, to))
    return "";
  return text("{:+.1f}%", 100 * (to.number()->value - from.number()->value) / std::abs(from.number()->value));
}

std::string show_figure(std::string_view key, const Value& from, const Value& to, const Value& value) {
  if (show_figure(key, from) != show_figure(key, to)) return show_figure(key, value);
  if (from.number() == nullptr || to.number() == nullptr) return show_exactly(value);
  int digits = 5;
  const auto rounded = [&](const Value& figure) { return std::stod(text("{:.{}g}", figure.number()->value, digits)); };
  while (digits < 12 && rounded(from) == rounded(to)) ++digits;
  return show_exactly(Number{rounded(value), value.number()->dimension});
}

std::string show_figure(std::string_view key, const Value& value) {
  if (value.none()) return "unknown";
  const bool share = key.ends_with("mfu") || key.ends_with("goodput") || key.ends_with("hit_rate");
  return share && value.number() != nullptr && value.number()->dimension.plain()
             ? text("{:.1f}%", 100 * value.number()->value)
             : show(value);
}

std::string summarise_design(const Space& space, const runtime::Outcome& outcome) {
  std::string out;
  if (!outcome.system.entries().empty()) {
    out = text("{}: {}\n{}", show(*outcome.system.field("name")), outcome.legal ? "legal" : "not legal",
               totals(outcome.system));
  } else if (outcome.legal) {
    out = text("{}: no errors, and no `system` to check\n", space.files[0]->path());
  }
  for (const auto& [name, value] : outcome.workloads.entries()) {
    const Map& results = *value.map();
    Table table;
    for (Table::Row& row : workload_rows(results)) table.add(std::move(row));
    out += text("\n{}: {}\n{}{}", show(name), show(*results.field("bottleneck")), table.draw(true),
                curve(results.field("curve")));
  }
  Table figures;
  for (const auto& [name, value] : outcome.reports.entries())
    figures.add({"report", show(name), show_figure(show(name), value)});
  for (std::size_t i = 0; i < outcome.goals.size(); ++i) {
    const std::string_view goal = space.goals[i].value->at.text();
    figures.add(
        {space.goals[i].maximize ? "maximize" : "minimize", std::string(goal), show_figure(goal, outcome.goals[i])});
  }
  if (!figures.empty()) out += '\n' + figures.draw();
  if (!outcome.unchecked.empty() && outcome.legal) out += "\nUnchecked until --simulate:\n";
  for (std::size_t i = 0; outcome.legal && i < outcome.unchecked.size(); ++i)
    out += text("  require {} ({})\n", outcome.unchecked[i]->operands[0]->at.text(), outcome.unchecked[i]->at.where());
  return out;
}

}  // namespace xhs::tools
