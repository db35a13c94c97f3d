// unreachable: every accelerator has a route to every other. Two copies of a replicated part stand for all of them,
// unless links tell the copies apart.
#include <llvm/ADT/IntEqClasses.h>

#include <algorithm>

#include "ir/support/limits.h"
#include "passes/rules/port_selection.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

class ReachWalk {
 public:
  explicit ReachWalk(const Inspection& inspection) : inspection_(inspection) {}

  void run() {
    visit(inspection_.system(), {}, -1);
    const auto stranded = std::ranges::find_if(accelerators_, [&](const auto& other) {
      return joined_.findLeader(other.first) != joined_.findLeader(accelerators_[0].first);
    });
    if (!networked_ || stranded == accelerators_.end()) return;
    // The fault lies with the innermost container that holds both.
    int a = accelerators_[0].second;
    int b = stranded->second;
    while (a != b) {
      int& deeper = a > b ? a : b;
      deeper = segments_[deeper].outer;
    }
    const Part& container = a < 0 ? inspection_.system() : *segments_[a].part;
    inspection_.diagnostics.add(
        fault_in(container, Code::Unreachable,
                 text("no route joins `{}` to `{}`", path(accelerators_[0].second), path(stranded->second)),
                 text("add a `fabric` or a `link` to `{}` that joins them", container.name)));
  }

 private:
  struct PathSegment {
    int outer;
    std::string_view name;
    Count index;
    const Part* part;
  };

  std::string path(int segment) const {
    return text("{}{}[{}]", segments_[segment].outer < 0 ? "" : path(segments_[segment].outer) + ".",
                segments_[segment].name, segments_[segment].index);
  }

  Count add_vertices(Count count) {
    if (vertices_ + count > limits::kSimulatedDevices)
      fail(Code::Limit, inspection_.system().origin.at,
           text("links may join at most {} ports one by one", grouped(limits::kSimulatedDevices)));
    vertices_ += count;
    joined_.grow(vertices_);
    return vertices_ - count;
  }

  void visit(const Part& part, std::vector<PortSelection> selections, int segment) {
    if (!part.is_container()) return visit_device(part, selections, segment);
    for (const Link& link : part.links) {
      const Count first = add_vertices(link.a.size);
      selections.insert(selections.end(), {{.places = &link.a, .id = first}, {.places = &link.b, .id = first}});
    }
    for (const Fabric& fabric : part.fabrics) {
      selections.push_back({.places = &fabric.endpoints,
                            .fabric = &fabric,
                            .id = add_vertices(inspection_.totals.built(fabric).topology->planes())});
      networked_ = true;
    }
    for (PortSelection& selection : selections) {
      if (selection.node_first < 0 && part.kind <= Kind::Node) selection.node_first = selection.first;
    }
    for (Stretch& stretch : stretches(part, selections)) {
      const bool distinct = std::ranges::any_of(stretch.selections, [&](const PortSelection& selection) {
        return selection.fabric == nullptr ||
               (selection.node_first >= 0 && inspection_.totals.built(*selection.fabric).topology->planes() > 1);
      });
      for (Count i = 0; i < (distinct ? stretch.parts.count : std::min<Count>(2, stretch.parts.count)); ++i) {
        segments_.push_back({segment, stretch.parts.name, stretch.parts.first + i, stretch.parts.part});
        visit(*stretch.parts.part, stretch.selections, static_cast<int>(segments_.size()) - 1);
        for (PortSelection& selection : stretch.selections) selection.first += selection.stride;
      }
    }
  }

  void visit_device(const Part& device, const std::vector<PortSelection>& selections, int segment) {
    if (device.kind == Kind::Memory) return;  // it forwards nothing
    const Count vertex = add_vertices(1);
    if (device.kind == Kind::Accelerator) {
      accelerators_.emplace_back(vertex, segment);
      networked_ = networked_ || device.ports.size > 0;
    }
    for (const PortSelection& selection : selections) {
      const Count ports = selection.places != nullptr ? selection.places->size : 1;
      const Count planes =
          selection.fabric != nullptr ? inspection_.totals.built(*selection.fabric).topology->planes() : 0;
      const Count position = selection.node_first < 0 ? 0 : selection.first - selection.node_first;
      for (Count i = 0; i < (planes > 0 ? std::min(ports, planes) : ports); ++i)
        joined_.join(vertex, selection.id + (planes > 0 ? (position + i) % planes : selection.first + i));
    }
  }

  const Inspection& inspection_;
  llvm::IntEqClasses joined_;
  Count vertices_ = 0;
  std::vector<PathSegment> segments_;
  std::vector<std::pair<Count, int>> accelerators_;  ///< vertex and step
  bool networked_ = false;
};

}  // namespace

void check_reachability(const Inspection& inspection) { ReachWalk(inspection).run(); }

}  // namespace xhs::passes
