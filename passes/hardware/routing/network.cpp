// Building a Network. Its routes are in routes.cpp.
#include "passes/hardware/routing/network.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "ir/support/limits.h"

namespace xhs::passes {

Network::Network(Totals& totals, const Part& system, Faults faults, int largest_unit, LastResorts last_resorts)
    : totals_(totals),
      system_(system),
      faults_(std::move(faults)),
      kinds_{{}, std::move(last_resorts)},
      outer_(totals, kinds_, faults_, 0) {
  const Count devices = totals.census(system).devices;
  if (devices > limits::kSimulatedDevices) {
    throw Failure(fault_in(system, Code::Limit,
                           text("at most {} devices can be simulated, and this system has {}",
                                grouped(limits::kSimulatedDevices), grouped(devices))));
  }
  divide(system, -1, largest_unit);
  outer_.finish();
  std::size_t links = outer_.links.size();
  for (const Unit& unit : units_) links += unit.table->graph.links.size();
  links_ = std::move(outer_.links);
  links_.reserve(links);
  direct_ = outer_.direct;
  const auto note_adaptive = [&](const RoutingGraph& graph, int first_link) {
    for (const RoutingGraph::SwitchPlane& plane : graph.planes) {
      if (plane.routes != nullptr && plane.routes->most_detours > 0)
        adaptive_.emplace_back(plane.routes, first_link + plane.first_link);
    }
  };
  note_adaptive(outer_, 0);
  for (Unit& unit : units_) {
    unit.first_link = static_cast<int>(links_.size());
    links_.insert(links_.end(), unit.table->graph.links.begin(), unit.table->graph.links.end());
    direct_ |= unit.table->graph.direct;
    note_adaptive(unit.table->graph, unit.first_link);
  }
  for (const Occurrence& occurrence : occurrences(system)) {
    for (const Fabric& fabric : occurrence.part->fabrics)
      switch_meshes_ |= fabric.topology.kind == TopologyKind::Dragonfly || fabric.topology.kind == TopologyKind::HyperX;
  }
  classify_units();
  find_domains();
}

void Network::scale_links(const std::array<double, 3>& factors) {
  for (DirectedLink& link : links_)
    link.capacity = link.capacity * factors[static_cast<int>(kinds_.all[link.kind].tier)];
}

double Network::speed(int number) const {
  const auto found = faults_.find(number);
  double slowest = 1;
  for (std::size_t i = 0; found != faults_.end() && i < found->second.size(); ++i) {
    if (found->second[i].port.empty()) slowest = std::min(slowest, found->second[i].speed);
  }
  return slowest;
}

void Network::divide(const Part& hardware, int site, int largest_unit) {
  const int first = device_count();
  const auto size = static_cast<int>(totals_.census(hardware).devices);
  if (size == 0) return;
  if (!hardware.is_container() || (hardware.kind <= Kind::Rack && size <= largest_unit)) {
    const auto fault = faults_.lower_bound(first);
    const int own = fault != faults_.end() && fault->first < first + size ? first : -1;
    static const Faults kNone;
    UnitTable& table =
        tables_.try_emplace({&hardware, own}, hardware, totals_, kinds_, own < 0 ? kNone : faults_, first)
            .first->second;
    devices_.insert(devices_.end(), table.devices.begin(), table.devices.end());
    unit_of_.insert(unit_of_.end(), size, static_cast<int>(units_.size()));
    units_.push_back({first, &table, site});
    return;
  }
  outer_.add_wiring(hardware, first);
  for (const Slice& slice : hardware.parts.slices) {
    const bool sites = &hardware == &system_ && slice.part->is_container() && slice.part->kind > Kind::Rack;
    for (Count i = 0; i < slice.count && totals_.census(*slice.part).devices > 0; ++i) {
      if (sites) sites_.push_back(slice.part);
      divide(*slice.part, sites ? static_cast<int>(sites_.size()) - 1 : site, largest_unit);
    }
  }
}

void Network::classify_units() {
  int exit = 0;
  for (Unit& unit : units_) {
    unit.first_exit = exit;
    unit.first_slot = static_cast<int>(slot_planes_.size());
    EquivalenceClass equivalence_class;
    Hash signature = reinterpret_cast<std::uintptr_t>(unit.table);
    for (; exit < static_cast<int>(outer_.edges.size()) && outer_.edges[exit].device < unit.first + unit.table->size();
         ++exit) {
      const RoutingGraph::Edge& edge = outer_.edges[exit];
      const auto slot =
          static_cast<int>(std::find(slot_planes_.begin() + unit.first_slot, slot_planes_.end(), edge.plane) -
                           slot_planes_.begin()) -
          unit.first_slot;
      if (slot == equivalence_class.slots) {
        slot_planes_.push_back(edge.plane);
        ++equivalence_class.slots;
      }
      equivalence_class.slot_of_exit.push_back(slot);
      signature = mix_real(mix(mix(signature, edge.device - unit.first), slot), edge.cost);
      signature = mix_real(signature, edge.bandwidth.value);
    }
    const auto [entry, added] = classes_.try_emplace(signature, std::move(equivalence_class));
    unit.equivalence_class = &entry->second;
    if (added)
      unit.equivalence_class->accesses.resize(static_cast<std::size_t>(unit.table->size()) *
                                              unit.equivalence_class->slots);
  }
}

void Network::find_domains() {
  boost::disjoint_sets_with_storage<> together(devices_.size());
  const auto join_planes = [&](const RoutingGraph& graph, int first) {
    std::vector<int> member(graph.planes.size(), -1);
    for (const RoutingGraph::Edge& edge : graph.edges) {
      const RoutingGraph::SwitchPlane& plane = graph.planes[edge.plane];
      if (plane.tier != Tier::ScaleUp || plane.last_resort) continue;
      if (member[edge.plane] >= 0) together.union_set(member[edge.plane], first + edge.device);
      member[edge.plane] = first + edge.device;
    }
    for (const RoutingGraph::TorusShape& torus : graph.tori) {
      Count stride = 1;
      for (std::size_t axis = 0; axis < torus.axes.size(); stride *= torus.axes[axis++]) {
        if (lines_.size() <= axis) {
          lines_.emplace_back(devices_.size());
          std::iota(lines_.back().begin(), lines_.back().end(), 0);
        }
        for (Count i = 0; i < count_of(torus.devices); ++i)
          lines_[axis][first + torus.devices[i]] = first + torus.devices[i - i / stride % torus.axes[axis] * stride];
      }
    }
  };
  for (const Unit& unit : units_) join_planes(unit.table->graph, unit.first);
  join_planes(outer_, 0);
  for (int device = 0; device < device_count(); ++device) together.union_set(device, node(device));
  domains_.reserve(devices_.size());
  for (int device = 0; device < device_count(); ++device)
    domains_.push_back(static_cast<int>(together.find_set(device)));
}

}  // namespace xhs::passes
