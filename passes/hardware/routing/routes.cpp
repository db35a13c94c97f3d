// Routes across a Network: inside a unit by its table; between units to the nearest exit, over a plane that both touch,
// and in again; and where they touch no common plane, through further units.
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <limits>
#include <queue>

#include "passes/hardware/routing/network.h"

namespace xhs::passes {
namespace {

constexpr double kFar = std::numeric_limits<double>::infinity();

/// Keeps the candidates of least cost.
template <class Ties, class Candidate>
void consider(double& best, Ties& ties, double cost, const Candidate& candidate) {
  if (cost == kFar) return;
  if (best == kFar || (cost < best && !tied(cost, best))) {
    best = cost;
    ties.clear();
  }
  if (tied(cost, best)) ties.push_back(candidate);
}

}  // namespace

inline const Network::Access& Network::access(int device, int slot) {
  const Unit& unit = units_[unit_of_[device]];
  const Access& known =
      unit.equivalence_class
          ->accesses[static_cast<std::size_t>(device - unit.first) * unit.equivalence_class->slots + slot];
  return known.known ? known : find_access(device, slot);
}

const Network::Access& Network::find_access(int device, int slot) {
  const Unit& unit = units_[unit_of_[device]];
  const int local = device - unit.first;
  Access& access =
      unit.equivalence_class->accesses[static_cast<std::size_t>(local) * unit.equivalence_class->slots + slot];
  access = {true, kFar};
  std::vector<std::pair<int, double>> reaches;  // of the slot's exits
  for (int exit = 0; exit < static_cast<int>(unit.equivalence_class->slot_of_exit.size()); ++exit) {
    if (unit.equivalence_class->slot_of_exit[exit] != slot) continue;
    const RoutingGraph::Edge& edge = outer_.edges[unit.first_exit + exit];
    const int gateway = edge.device - unit.first;
    const double reach =
        gateway == local ? 0 : unit.table->distance(local, gateway) + unit.table->transit_cost(gateway);
    reaches.emplace_back(exit, reach);
    if (reach + edge.cost < access.cost) access = {true, reach + edge.cost, reach};
  }
  // Gateways that are as near as the best share with it, however wide they are.
  for (const auto& [exit, reach] : reaches) {
    const RoutingGraph::Edge& edge = outer_.edges[unit.first_exit + exit];
    if (reach == kFar || !(tied(reach + edge.cost, access.cost) || tied(reach, access.reach))) continue;
    access.exits.push_back(exit);
    access.width += edge.bandwidth;
  }
  return access;
}

const Network::PlaneTree& Network::plane_tree(int plane) {
  const auto [entry, added] = plane_trees_.try_emplace(plane);
  PlaneTree& tree = entry->second;
  if (!added) return tree;
  if (edges_of_plane_.empty()) {
    edges_of_plane_.resize(outer_.planes.size());
    for (int e = 0; e < static_cast<int>(outer_.edges.size()); ++e) edges_of_plane_[outer_.edges[e].plane].push_back(e);
  }
  tree.distance.assign(outer_.planes.size(), kFar);
  tree.arrivals.resize(outer_.planes.size());
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> queue;
  queue.emplace(tree.distance[plane] = 0, plane);
  while (!queue.empty()) {
    const auto [distance, here] = queue.top();
    queue.pop();
    if (distance > tree.distance[here]) continue;
    for (const int in : edges_of_plane_[here]) {
      const int gateway = outer_.edges[in].device;
      const Unit& unit = units_[unit_of_[gateway]];
      for (int slot = 0; slot < unit.equivalence_class->slots; ++slot) {
        const int next = slot_planes_[unit.first_slot + slot];
        if (next == here) continue;
        const Access& onward = access(gateway, slot);
        const double before = tree.distance[next];
        for (const int exit : onward.exits) {
          consider(tree.distance[next], tree.arrivals[next],
                   distance + outer_.edges[in].cost + unit.table->transit_cost(gateway - unit.first) + onward.cost,
                   Transit{in, unit.first_exit + exit, 0});
        }
        if (tree.distance[next] < before) queue.emplace(tree.distance[next], next);
      }
    }
  }
  return tree;
}

const std::vector<Network::Transit>& Network::transits(int from_plane, int to_plane) {
  const auto [entry, added] = transits_.try_emplace({from_plane, to_plane});
  if (!added) return entry->second;
  const PlaneTree& tree = plane_tree(from_plane);
  std::map<std::pair<double, int>, double, std::greater<>> frontier = {{{tree.distance[to_plane], to_plane}, 1.0}};
  for (; frontier.begin()->first.second != from_plane; frontier.erase(frontier.begin())) {
    const std::vector<Transit>& arrivals = tree.arrivals[frontier.begin()->first.second];
    for (Transit transit : arrivals) {
      const int before = outer_.edges[transit.in].plane;
      transit.share = frontier.begin()->second / real(count_of(arrivals));
      frontier[{tree.distance[before], before}] += transit.share;
      entry->second.push_back(transit);
    }
  }
  return entry->second;
}

void Network::add_leg(int from, int to, double share, Route& route) {
  const Unit& unit = units_[unit_of_[from]];
  if (from != to) route.add(unit.table->leg(from - unit.first, to - unit.first), share, unit.first_link);
}

void Network::add_outer_route(int from, int from_slot, int to, int to_slot, double share, Route& route) {
  using Shares = llvm::SmallVector<EdgeShare, 8>;
  const std::vector<int>& exits_here = access(from, from_slot).exits;
  const std::vector<int>& exits_there = access(to, to_slot).exits;
  if (exits_here.size() == 1 && exits_there.size() == 1) {  // most routes
    const EdgeShare out{units_[unit_of_[from]].first_exit + exits_here[0], share};
    const EdgeShare in{units_[unit_of_[to]].first_exit + exits_there[0], share};
    if (outer_.edges[out.edge].plane == outer_.edges[in.edge].plane) {
      add_leg(from, outer_.edges[out.edge].device, share, route);
      add_leg(outer_.edges[in.edge].device, to, share, route);
      return outer_.cross(out, in, route);
    }
  }
  const auto gateways = [&](int device, int slot) {
    const std::vector<int>& exits = access(device, slot).exits;
    Shares shares;
    for (const int exit : exits) {
      const int edge = units_[unit_of_[device]].first_exit + exit;
      shares.push_back({edge, outer_.edges[edge].bandwidth.value});
    }
    scale_to(shares, share);
    return shares;
  };
  const Shares leaving = gateways(from, from_slot);
  const Shares arriving = gateways(to, to_slot);
  for (const EdgeShare& gateway : leaving) add_leg(from, outer_.edges[gateway.edge].device, gateway.share, route);
  for (const EdgeShare& gateway : arriving) add_leg(outer_.edges[gateway.edge].device, to, gateway.share, route);
  const int first_plane = outer_.edges[leaving[0].edge].plane;
  const int last_plane = outer_.edges[arriving[0].edge].plane;
  if (first_plane == last_plane) return outer_.cross(leaving, arriving, route);

  std::map<int, std::pair<Shares, Shares>> crossings = {{first_plane, {leaving, {}}}, {last_plane, {{}, arriving}}};
  for (const Transit& transit : transits(first_plane, last_plane)) {
    crossings[outer_.edges[transit.in].plane].second.push_back({transit.in, transit.share * share});
    crossings[outer_.edges[transit.out].plane].first.push_back({transit.out, transit.share * share});
    add_leg(outer_.edges[transit.in].device, outer_.edges[transit.out].device, transit.share * share, route);
  }
  for (const auto& [plane, sides] : crossings) outer_.cross(sides.first, sides.second, route);
}

/// Adds the narrower planes of the same grade whose gateways are as near, at both ends, as those of the best.
void Network::add_parallel_planes(int from, int to, llvm::SmallVectorImpl<SlotPair>& ties) {
  const Unit& near = units_[unit_of_[from]];
  const Unit& far = units_[unit_of_[to]];
  const Access& best_out = access(from, ties.front().near);
  const Access& best_in = access(to, ties.front().far);
  const auto grade_of = [&](int device, const Access& way) {
    return outer_.edges[units_[unit_of_[device]].first_exit + way.exits.front()].grade;
  };
  const Hash grade = grade_of(from, best_out);
  if (grade == 0) return;
  for (int a = 0; a < near.equivalence_class->slots; ++a) {
    const Access& out = access(from, a);
    if (out.exits.empty() || grade_of(from, out) != grade || !tied(out.reach, best_out.reach)) continue;
    for (int b = 0; b < far.equivalence_class->slots; ++b) {
      if (slot_planes_[near.first_slot + a] != slot_planes_[far.first_slot + b]) continue;
      const Access& in = access(to, b);
      if (!in.exits.empty() && tied(in.reach, best_in.reach) && !llvm::is_contained(ties, SlotPair{a, b}))
        ties.push_back({a, b});
    }
  }
}

void Network::find_route(int from, int to, Route& route) {
  route.clear();
  if (from == to) return;
  const Unit& near = units_[unit_of_[from]];
  const Unit& far = units_[unit_of_[to]];
  const double inside = &near == &far ? near.table->distance(from - near.first, to - near.first) : kFar;
  if (&near != &far && near.equivalence_class->slots == 1 && far.equivalence_class->slots == 1 &&
      slot_planes_[near.first_slot] == slot_planes_[far.first_slot] &&
      access(from, 0).cost + access(to, 0).cost < kFar) {
    return add_outer_route(from, 0, to, 0, 1, route);
  }
  double best = kFar;
  llvm::SmallVector<SlotPair, 8> ties;
  for (const bool common : {true, false}) {
    for (int a = 0; a < near.equivalence_class->slots; ++a) {
      for (int b = 0; b < far.equivalence_class->slots; ++b) {
        const int first_plane = slot_planes_[near.first_slot + a];
        const int last_plane = slot_planes_[far.first_slot + b];
        if ((first_plane == last_plane) != common) continue;
        const double ends = access(from, a).cost + access(to, b).cost;
        consider(best, ties, common || ends == kFar ? ends : ends + plane_tree(first_plane).distance[last_plane],
                 SlotPair{a, b});
      }
    }
    if (inside != kFar && (inside < best || tied(inside, best))) return add_leg(from, to, 1, route);
    if (ties.empty()) continue;
    if (common) add_parallel_planes(from, to, ties);
    const auto width = [&](SlotPair slots) {
      return std::min(access(from, slots.near).width, access(to, slots.far).width);
    };
    Bandwidth all;
    for (const SlotPair slots : ties) all += width(slots);
    for (const SlotPair slots : ties) add_outer_route(from, slots.near, to, slots.far, width(slots) / all, route);
    return;
  }
  fail(Code::Unreachable, {},
       text("no route joins `{}` to `{}`{}", device_name(from), device_name(to),
            faults_.empty() ? "" : " without the failed parts"),
       faults_.empty() ? "join them with a `fabric` or a `link`" : "");
}

}  // namespace xhs::passes
