// The bill of materials.
#include <algorithm>

#include "ir/space/fields.h"
#include "tools/xhsc/csv.h"
#include "tools/xhsc/emit/emit.h"

namespace xhs::tools {
namespace {

using passes::Measure;

/// Whether a container above has a quote that covers the price or the power.
struct Covered {
  bool cost = false;
  bool power = false;
  friend bool operator==(const Covered&, const Covered&) = default;
};

struct Line {
  std::string kind;
  std::string part;
  std::string role;
  Covered covered;
  std::optional<double> cost;  ///< of one
  std::optional<double> power;
  std::string source;
  Object* object = nullptr;  ///< the first of its instances

  friend bool operator==(const Line& a, const Line& b) {
    return std::tie(a.kind, a.part, a.role, a.covered, a.cost, a.power, a.source) ==
           std::tie(b.kind, b.part, b.role, b.covered, b.cost, b.power, b.source);
  }
};

class Bill {
 public:
  explicit Bill(passes::Binding& binding) : design_(binding.design()), totals_(binding.totals()) {}

  void add(Object& part, double count, const std::string& role, Covered covered) {
    if (count == 0) return;
    const auto own = [&](Measure measure, const char* quote, const char* base) -> std::optional<double> {
      if (is_container(part)) return read_optional<double>(part, quote).value_or(read<double>(part, base));
      return known(totals_.sum(part, measure));
    };
    const bool named_by_arguments = is_container(part) || part.body == nullptr;
    tally({std::string(kind_name(part.kind())), named_by_arguments ? part.label() : part.name(), role, covered,
           own(Measure::Cost, "cost", "base_cost"), own(Measure::Power, "power", "base_power"),
           read_optional<std::string>(part, "source").value_or(""), &part},
          count);
    if (!is_container(part)) return;
    covered = {covered.cost || read_optional<double>(part, "cost"),
               covered.power || read_optional<double>(part, "power")};
    for (const Branch& branch : design_.contents(part).parts.branches)
      add(*branch.element, count * real(branch.count), std::string(branch.name), covered);
    for (const Link& link : design_.wiring(part).links) buy(passes::link_cables(link), count, "link", covered);
    for (const Fabric& fabric : design_.wiring(part).fabrics) {
      const passes::BuiltFabric& built = totals_.built(fabric);
      if (built.ideal())
        tally({"fabric", "ideal", fabric.name, covered, known(totals_.sum(built, Measure::Cost)),
               known(totals_.sum(built, Measure::Power))},
              count);
      for (const passes::Purchase& purchase : built.purchases)
        buy(purchase, count, text("{}: {}", fabric.name, purchase.role), covered);
      const bool free_racks = built.network_racks > 0 && read<Object*>(part, "network_rack") == nullptr;
      if (free_racks) tally({"rack", "network rack", fabric.name, covered, 0, 0}, count * real(built.network_racks));
    }
  }

  std::vector<BillLine> lines() const {
    std::vector<BillLine> all;
    for (const auto& [line, count] : lines_) {
      std::vector<std::string> notes;
      const auto figure = [&](const char* name, bool covered, std::optional<double> each) {
        if (covered || !each) notes.push_back(text("{} {}", name, covered ? "included" : "unknown"));
        return covered ? 0 : each;
      };
      all.push_back({line.kind, line.part, line.role, count, figure("cost", line.covered.cost, line.cost),
                     figure("power", line.covered.power, line.power), join(notes, "; "), line.source, line.object});
    }
    return all;
  }

 private:
  static std::optional<double> known(const passes::Sum& sum) {
    return sum.missing.empty() ? std::optional(sum.known) : std::nullopt;
  }

  void buy(const passes::Purchase& purchase, double copies, const std::string& role, Covered covered) {
    if (purchase.part == nullptr) return;
    add(*purchase.part, copies * real(purchase.count), role, covered);
    if (purchase.plugs > 0)
      tally({"optic", text("module of {}", purchase.part->name()), role, {true, true}}, copies * real(purchase.plugs));
  }

  void tally(const Line& line, double count) {
    const auto same = std::ranges::find(lines_, line, &std::pair<Line, double>::first);
    (same != lines_.end() ? *same : lines_.emplace_back(line, 0)).second += count;
  }

  Design& design_;
  passes::Totals& totals_;
  std::vector<std::pair<Line, double>> lines_;
};

}  // namespace

std::vector<BillLine> bill_lines(passes::Binding& binding) {
  Bill bill(binding);
  bill.add(*binding.system(), 1, "system", {});
  return bill.lines();
}

std::string bill_of_materials(passes::Binding& binding) {
  std::string out =
      csv_row({"kind", "part", "role", "count", "unit_cost", "cost", "unit_power", "power", "note", "source"});
  for (const BillLine& line : bill_lines(binding)) {
    std::vector<Value> cells = {line.kind, line.part, line.role, line.count};
    for (const std::optional<double>& each : {line.cost, line.power})
      cells.insert(cells.end(), {each ? Value(*each) : Value(), each ? Value(*each * line.count) : Value()});
    cells.insert(cells.end(), {line.note, line.source});
    out += csv_row(cells);
  }
  return out;
}

}  // namespace xhs::tools
