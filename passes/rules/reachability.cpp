// unreachable: every accelerator has a route to every other. Two copies of a replicated part stand for all of them,
// unless links tell the copies apart.
#include <llvm/ADT/IntEqClasses.h>

#include <algorithm>

#include "ir/support/limits.h"
#include "passes/rules/claims.h"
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
      deeper = steps_[deeper].outer;
    }
    Object& container = a < 0 ? inspection_.system() : *steps_[a].part;
    inspection_.diagnostics.add(
        fault_in(container, {}, Code::Unreachable,
                 text("no route joins `{}` to `{}`", path(accelerators_[0].second), path(stranded->second)),
                 text("add a `fabric` or a `link` to `{}` that joins them", container.name())));
  }

 private:
  struct Step {
    int outer;
    std::string_view name;
    Count index;
    Object* part;
  };

  std::string path(int step) const {
    return text("{}{}[{}]", steps_[step].outer < 0 ? "" : path(steps_[step].outer) + ".", steps_[step].name,
                steps_[step].index);
  }

  Count add_vertices(Count count) {
    if (vertices_ + count > limits::kSimulatedDevices)
      fail(Code::Limit, place_of(inspection_.system()),
           text("links may join at most {} ports one by one", grouped(limits::kSimulatedDevices)));
    vertices_ += count;
    joined_.grow(vertices_);
    return vertices_ - count;
  }

  void visit(Object& object, std::vector<Claim> claims, int step) {
    if (!is_container(object)) return visit_device(object, claims, step);
    const Wiring& wiring = inspection_.design.wiring(object);
    for (const Link& link : wiring.links) {
      const Count first = add_vertices(link.a.size);
      claims.insert(claims.end(), {{.pattern = &link.a, .id = first}, {.pattern = &link.b, .id = first}});
    }
    for (const Fabric& fabric : wiring.fabrics) {
      claims.push_back({.pattern = &fabric.endpoints,
                        .fabric = &fabric,
                        .id = add_vertices(inspection_.totals.built(fabric).topology->planes())});
      networked_ = true;
    }
    for (Claim& claim : claims) {
      if (claim.node_first < 0 && object.kind() <= Kind::Node) claim.node_first = claim.first;
    }
    for (Stretch& stretch : stretches(inspection_.design, object, claims)) {
      const bool distinct = std::ranges::any_of(stretch.claims, [&](const Claim& claim) {
        return claim.fabric == nullptr ||
               (claim.node_first >= 0 && inspection_.totals.built(*claim.fabric).topology->planes() > 1);
      });
      for (Count i = 0; i < (distinct ? stretch.parts.count : std::min<Count>(2, stretch.parts.count)); ++i) {
        steps_.push_back({step, stretch.parts.name, stretch.parts.first + i, stretch.parts.element});
        visit(*stretch.parts.element, stretch.claims, static_cast<int>(steps_.size()) - 1);
        for (Claim& claim : stretch.claims) claim.first += claim.stride;
      }
    }
  }

  void visit_device(Object& device, const std::vector<Claim>& claims, int step) {
    if (device.kind() == Kind::Memory) return;  // it forwards nothing
    const Count vertex = add_vertices(1);
    if (device.kind() == Kind::Accelerator) {
      accelerators_.emplace_back(vertex, step);
      networked_ = networked_ || inspection_.design.contents(device).ports.size > 0;
    }
    for (const Claim& claim : claims) {
      const Count ports = claim.pattern != nullptr ? claim.pattern->size : 1;
      const Count planes = claim.fabric != nullptr ? inspection_.totals.built(*claim.fabric).topology->planes() : 0;
      const Count position = claim.node_first < 0 ? 0 : claim.first - claim.node_first;
      for (Count i = 0; i < (planes > 0 ? std::min(ports, planes) : ports); ++i)
        joined_.join(vertex, claim.id + (planes > 0 ? (position + i) % planes : claim.first + i));
    }
  }

  const Inspection& inspection_;
  llvm::IntEqClasses joined_;
  Count vertices_ = 0;
  std::vector<Step> steps_;
  std::vector<std::pair<Count, int>> accelerators_;  ///< vertex and step
  bool networked_ = false;
};

}  // namespace

void check_reachability(const Inspection& inspection) { ReachWalk(inspection).run(); }

}  // namespace xhs::passes
