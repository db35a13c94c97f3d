// port-reuse: no port is in two links or fabrics, or twice in one.
#include <algorithm>

#include "passes/rules/port_selection.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

class PortWalk {
 public:
  explicit PortWalk(const Inspection& inspection) : inspection_(inspection) {}

  void run() {
    visit(inspection_.system(), {}, 1);
    for (const Clash& clash : clashes_) {
      Diagnostic fault{Code::PortReuse, clash.second,
                       text("the port `{}` is used twice{}", clash.port,
                            clash.count > 1 ? text(" ({} ports in all)", grouped(clash.count)) : ""),
                       "give each link and fabric its own ports, as in `ports[0..<4]` and `ports[4..<8]`"};
      if (clash.first != clash.second) fault.notes.push_back({clash.first, "its other use"});
      for (const Note& note : clash.device->origin.chain) fault.notes.push_back(note);
      inspection_.diagnostics.add(std::move(fault));
    }
  }

 private:
  struct Clash {
    Location first;
    Location second;
    const Part* device;
    std::string port;
    Count count;
  };

  void visit(const Part& part, std::vector<PortSelection> selections, Count copies) {
    if (!part.is_container()) return check_device(part, selections, copies);
    std::vector<PortSelection> own;
    for (const Link& link : part.links) own.insert(own.end(), {{&link.a, link.at}, {&link.b, link.at}});
    for (const Fabric& fabric : part.fabrics) {
      if (!fabric.ideal()) own.push_back({&fabric.endpoints, fabric.at});
    }
    std::ranges::stable_sort(own, {}, [](const PortSelection& selection) { return selection.at.begin; });
    selections.insert(selections.begin(), own.begin(), own.end());
    for (Stretch& stretch : stretches(part, selections)) {
      path_.push_back(stretch.parts);
      visit(*stretch.parts.part, std::move(stretch.selections), copies * stretch.parts.count);
      path_.pop_back();
    }
  }

  void check_device(const Part& device, const std::vector<PortSelection>& selections, Count copies) {
    std::vector<std::pair<const Slice*, const PortSelection*>> uses;
    for (const PortSelection& selection : selections) {
      for (const Slice& ports : selection.places->slices) uses.emplace_back(&ports, &selection);
    }
    std::ranges::stable_sort(uses, {}, [](const auto& use) { return std::pair(use.first->name, use.first->first); });
    for (std::size_t i = 1, furthest = 0; i < uses.size(); ++i) {
      const Slice& before = *uses[furthest].first;
      const Slice& ports = *uses[i].first;
      const Count shared = before.name != ports.name
                               ? 0
                               : std::min(before.first + before.count, ports.first + ports.count) - ports.first;
      if (shared > 0)
        record(device, *std::min(uses[furthest].second, uses[i].second),
               *std::max(uses[furthest].second, uses[i].second), ports, shared * copies);
      if (shared < ports.count) furthest = i;
    }
  }

  void record(const Part& device, const PortSelection& first, const PortSelection& second, const Slice& ports,
              Count count) {
    const auto known = std::ranges::find_if(
        clashes_, [&](const Clash& clash) { return clash.first == first.at && clash.second == second.at; });
    if (known != clashes_.end()) {
      known->count += count;
      return;
    }
    std::string name;
    for (const Slice& step : path_) name += text("{}[{}].", step.name, step.first);
    clashes_.push_back({first.at, second.at, &device, text("{}{}[{}]", name, ports.name, ports.first), count});
  }

  const Inspection& inspection_;
  std::vector<Slice> path_;
  std::vector<Clash> clashes_;
};

}  // namespace

void check_port_reuse(const Inspection& inspection) { PortWalk(inspection).run(); }

}  // namespace xhs::passes
