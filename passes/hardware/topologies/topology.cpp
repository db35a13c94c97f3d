#include "ir/support/limits.h"
#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {

void Site::refuse(Code code, std::string message, std::string help) const {
  throw Failure(
      {code, fabric.at, text("fabric `{}`: {}", fabric.name, message), std::move(help), fabric.owner->origin.chain});
}

Time Site::flight(const Lengths& lengths) const { return cabled ? flight_time(lengths.mean()) : Time{}; }

Time Site::hop(const Lengths& lengths) const { return trunk_latency + flight(lengths) + switch_latency; }

Bandwidth Site::half_of_endpoints() const { return ends.bandwidth * ratio(ends.devices / 2, ends.devices); }

EdgeRoutes::EdgeRoutes(std::span<const Attachment> attachments, Time beyond) : beyond_(beyond) {
  capacities.reserve(2 * attachments.size());
  for (const Attachment& attachment : attachments) {
    capacities.insert(capacities.end(), 2, attachment.bandwidth);
    latencies_.push_back(attachment.latency);
  }
}

Time EdgeRoutes::route(int from, int to, double share, const RouteSink& sink) const {
  sink.add(2 * Count{from}, share);
  const Time middle = across(from, to, share, sink);
  sink.add(2 * Count{to} + 1, share);
  return latencies_[from] + latencies_[to] + beyond_ + middle;
}

Count EdgeRoutes::add_links(Count count, Bandwidth capacity) {
  capacities.insert(capacities.end(), count, capacity);
  return count_of(capacities) - count;
}

Time through_one_switch(const Site& site, const Bill& bill) {
  return 2 * site.flight(bill.cables[0].lengths) + site.switch_latency;
}

CableGroup endpoint_cables(const Site& site, Count ports_each) {
  CableGroup group{"endpoint"};
  if (site.floor.compact()) ports_each = site.ends.ports;
  if (site.ends.ports / ports_each > limits::kSimulatedDevices)
    site.refuse(Code::Limit, text("it would have more than {} switches", grouped(limits::kSimulatedDevices)));
  for (Count first = 0; first < site.ends.ports; first += ports_each)
    site.floor.add_star(group.lengths, first, std::min(site.ends.ports, first + ports_each));
  return group;
}

Count volume(const Site& site, const std::vector<Count>& shape) {
  double product = 1;
  for (const Count side : shape) product *= real(side);
  if (shape.empty()) site.refuse(Code::Range, "its shape needs at least one axis");
  if (product > real(limits::kSimulatedDevices))
    site.refuse(Code::Limit, text("a shape may have at most {} places", grouped(limits::kSimulatedDevices)));
  return std::llround(product);
}

std::unique_ptr<Topology> make_topology(const Site& site) {
  if (site.ends.ports == 0) return make_ideal(site);
  switch (site.settings().kind) {
    case TopologyKind::Switched: return make_switched(site);
    case TopologyKind::FullMesh: return make_full_mesh(site);
    case TopologyKind::Ring:
    case TopologyKind::Torus: return make_torus(site);
    case TopologyKind::FatTree:
    case TopologyKind::RailOnly: return make_fat_tree(site);
    case TopologyKind::Dragonfly: return make_dragonfly(site);
    case TopologyKind::HyperX: return make_hyperx(site);
    default: return make_ideal(site);
  }
}

}  // namespace xhs::passes
