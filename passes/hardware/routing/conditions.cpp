// Which of a Network's processors are alike, and which have a fault about them.
#include "passes/hardware/routing/network.h"

namespace xhs::passes {

namespace {

Hash wiring_of(const RoutingGraph& graph, const RoutingGraph::Edge& edge) {
  const RoutingGraph::SwitchPlane& plane = graph.planes[edge.plane];
  return mix_rounded(mix_rounded(static_cast<Hash>(plane.tier), edge.bandwidth.value), plane.latency.value);
}

}  // namespace

void Network::survey() {
  // Sums, so that the order of ports and parts does not matter.
  std::vector<Hash> own(devices_.size());
  widths_.resize(devices_.size());
  std::vector<Bandwidth> through_nics(devices_.size());  // by node
  const auto add_edges = [&](const RoutingGraph& graph, int first) {
    for (const RoutingGraph::Edge& edge : graph.edges) {
      const int number = first + edge.device;
      own[number] += wiring_of(graph, edge);
      const RoutingGraph::SwitchPlane& plane = graph.planes[edge.plane];
      if (plane.tier == Tier::Host || plane.last_resort) continue;
      (device(number).kind == Kind::Nic ? through_nics[node(number)] : widths_[number]) += edge.bandwidth;
    }
  };
  for (const Unit& unit : units_) add_edges(unit.table->graph, unit.first);
  add_edges(outer_, 0);

  // A part that stands outside every node, as a rack's switch does, serves its whole unit.
  std::vector<bool> has_processor(devices_.size());
  std::vector<bool> has_accelerator(devices_.size());
  for (int number = 0; number < device_count(); ++number) {
    if (device(number).is_processor()) has_processor[node(number)] = true;
    if (device(number).kind == Kind::Accelerator) has_accelerator[node(number)] = true;
  }
  const auto only_serves = [&](int number) {
    return device(number).kind == Kind::Cpu ? has_accelerator[node(number)] : !device(number).is_processor();
  };
  impaired_.assign(devices_.size(), false);
  std::vector<bool> impaired_node(devices_.size());
  std::vector<Hash> faults_of_unit(units_.size());
  for (const auto& [number, faults] : faults_) {
    for (const Fault& fault : faults) own[number] += mix_real(mix(mix_text(0, fault.port), fault.count), fault.speed);
    impaired_[number] = true;
    if (!only_serves(number)) continue;
    impaired_node[node(number)] = true;
    if (!has_processor[node(number)]) faults_of_unit[unit_of_[number]] += own[number];
  }
  std::vector<Hash> of_node(devices_.size());
  for (int number = 0; number < device_count(); ++number) {
    if (only_serves(number)) of_node[node(number)] += scramble(own[number]);
  }

  conditions_.reserve(devices_.size());
  for (int number = 0; number < device_count(); ++number) {
    const Hash of_unit = faults_of_unit[unit_of_[number]];
    const Part* its_site = site(number) < 0 ? nullptr : sites_[site(number)];
    const Hash parts =
        mix(reinterpret_cast<std::uintptr_t>(&device(number)), reinterpret_cast<std::uintptr_t>(its_site));
    conditions_.push_back(mix(mix(mix(parts, own[number]), of_node[node(number)]), of_unit));
    widths_[number] += through_nics[node(number)];
    if (impaired_node[node(number)] || of_unit != 0) impaired_[number] = true;
  }
}

bool Network::impaired(int device) {
  if (faults_.empty()) return false;
  if (conditions_.empty()) survey();
  return impaired_[device];
}

Bandwidth Network::width(int device) {
  if (conditions_.empty()) survey();
  return widths_[device];
}

Hash Network::condition(int device) {
  if (conditions_.empty()) survey();
  return conditions_[device];
}

}  // namespace xhs::passes
