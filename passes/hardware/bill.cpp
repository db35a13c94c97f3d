#include "passes/hardware/bill.h"

#include <algorithm>

namespace xhs::passes {
namespace {

/// Whether a container above has a quote.
struct Quoted {
  bool cost = false;
  bool power = false;
};

std::optional<double> if_known(const Sum& sum) { return sum.missing.empty() ? std::optional(sum.known) : std::nullopt; }

class BillWalk {
 public:
  explicit BillWalk(Totals& totals) : totals_(totals) {}

  void add(const Item& item, double count, const std::string& role, Quoted above) {
    if (count == 0) return;
    const Part* container = among(item.kind, kContainers) ? static_cast<const Part*>(&item) : nullptr;
    const auto own = [&](Measure measure) {
      const std::optional<double> stated = figure_of(item, measure);
      return container != nullptr ? stated.value_or(base_of(*container, measure)) : stated;
    };
    const bool named_by_arguments = container != nullptr || item.origin.anonymous;
    tally({std::string(kind_name(item.kind)),
           named_by_arguments ? item.origin.label : item.name,
           role,
           {own(Measure::Cost), above.cost},
           {own(Measure::Power), above.power},
           count,
           &item});
    if (container != nullptr) add_contents(*container, count, {above.cost || item.cost, above.power || item.power});
  }

  std::vector<BillLine> lines;

 private:
  void add_contents(const Part& container, double copies, Quoted above) {
    for (const Slice& slice : container.parts.slices)
      add(*slice.part, copies * real(slice.count), std::string(slice.name), above);
    for (const Link& link : container.links) buy(link_cables(link), copies, "link", above);
    for (const Fabric& fabric : container.fabrics) {
      const BuiltFabric& built = totals_.built(fabric);
      if (built.ideal()) {
        tally({"fabric",
               "ideal",
               fabric.name,
               {if_known(totals_.sum(built, Measure::Cost)), above.cost},
               {if_known(totals_.sum(built, Measure::Power)), above.power},
               copies});
      }
      for (const Purchase& purchase : built.purchases)
        buy(purchase, copies, text("{}: {}", fabric.name, purchase.role), above);
      if (built.network_racks > 0 && container.network_rack == nullptr)
        tally({"rack",
               "network rack",
               fabric.name,
               {0, above.cost},
               {0, above.power},
               copies * real(built.network_racks)});
    }
  }

  void buy(const Purchase& purchase, double copies, const std::string& role, Quoted above) {
    if (purchase.item == nullptr) return;
    add(*purchase.item, copies * real(purchase.count), role, above);
    const BillFigure in_its_cable{.included = true};
    if (purchase.plugs > 0)
      tally({"optic", text("module of {}", purchase.item->name), role, in_its_cable, in_its_cable,
             copies * real(purchase.plugs)});
  }

  void tally(BillLine line) {
    const auto traits = [](const BillLine& of) { return std::tie(of.kind, of.part, of.role, of.cost, of.power); };
    const auto same = std::ranges::find_if(
        lines, [&](const BillLine& known) { return traits(known) == traits(line) && known.source() == line.source(); });
    if (same == lines.end()) {
      lines.push_back(std::move(line));
    } else {
      same->count += line.count;
    }
  }

  Totals& totals_;
};

}  // namespace

std::vector<BillLine> bill_of(BuiltSystem system) {
  BillWalk walk(system.totals);
  walk.add(system.root, 1, "system", {});
  return std::move(walk.lines);
}

}  // namespace xhs::passes
