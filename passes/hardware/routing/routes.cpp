// Routes across a Network: inside a unit by its table; between units to the nearest exit, over a hub that both touch,
// and in again; and where they touch no common hub, through further units.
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
  const Access& known = unit.kin->accesses[static_cast<std::size_t>(device - unit.first) * unit.kin->slots + slot];
  return known.known ? known : find_access(device, slot);
}

const Network::Access& Network::find_access(int device, int slot) {
  const Unit& unit = units_[unit_of_[device]];
  const int local = device - unit.first;
  Access& access = unit.kin->accesses[static_cast<std::size_t>(local) * unit.kin->slots + slot];
  access = {true, kFar};
  for (int exit = 0; exit < static_cast<int>(unit.kin->slot_of_exit.size()); ++exit) {
    if (unit.kin->slot_of_exit[exit] != slot) continue;
    const Web::Edge& edge = outer_.edges[unit.first_exit + exit];
    const int door = edge.device - unit.first;
    consider(access.cost, access.exits,
             unit.table->distance(local, door) + (door == local ? 0 : unit.table->toll(door)) + edge.cost, exit);
  }
  return access;
}

const Network::HubTree& Network::hub_tree(int hub) {
  const auto [entry, added] = hub_trees_.try_emplace(hub);
  HubTree& tree = entry->second;
  if (!added) return tree;
  if (edges_of_hub_.empty()) {
    edges_of_hub_.resize(outer_.hubs.size());
    for (int e = 0; e < static_cast<int>(outer_.edges.size()); ++e) edges_of_hub_[outer_.edges[e].hub].push_back(e);
  }
  tree.distance.assign(outer_.hubs.size(), kFar);
  tree.arrivals.resize(outer_.hubs.size());
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> queue;
  queue.emplace(tree.distance[hub] = 0, hub);
  while (!queue.empty()) {
    const auto [distance, here] = queue.top();
    queue.pop();
    if (distance > tree.distance[here]) continue;
    for (const int in : edges_of_hub_[here]) {
      const int door = outer_.edges[in].device;
      const Unit& unit = units_[unit_of_[door]];
      for (int slot = 0; slot < unit.kin->slots; ++slot) {
        const int next = slot_hubs_[unit.first_slot + slot];
        if (next == here) continue;
        const Access& onward = access(door, slot);
        const double before = tree.distance[next];
        for (const int exit : onward.exits) {
          consider(tree.distance[next], tree.arrivals[next],
                   distance + outer_.edges[in].cost + unit.table->toll(door - unit.first) + onward.cost,
                   Transit{in, unit.first_exit + exit, 0});
        }
        if (tree.distance[next] < before) queue.emplace(tree.distance[next], next);
      }
    }
  }
  return tree;
}

const std::vector<Network::Transit>& Network::transits(int from_hub, int to_hub) {
  const auto [entry, added] = transits_.try_emplace({from_hub, to_hub});
  if (!added) return entry->second;
  const HubTree& tree = hub_tree(from_hub);
  std::map<std::pair<double, int>, double, std::greater<>> frontier = {{{tree.distance[to_hub], to_hub}, 1.0}};
  for (; frontier.begin()->first.second != from_hub; frontier.erase(frontier.begin())) {
    const std::vector<Transit>& arrivals = tree.arrivals[frontier.begin()->first.second];
    for (Transit transit : arrivals) {
      const int before = outer_.edges[transit.in].hub;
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
    if (outer_.edges[out.edge].hub == outer_.edges[in.edge].hub) {
      add_leg(from, outer_.edges[out.edge].device, share, route);
      add_leg(outer_.edges[in.edge].device, to, share, route);
      return outer_.cross(out, in, route);
    }
  }
  const auto doors = [&](int device, int slot) {
    const std::vector<int>& exits = access(device, slot).exits;
    Shares shares;
    for (const int exit : exits)
      shares.push_back({units_[unit_of_[device]].first_exit + exit, share / real(count_of(exits))});
    return shares;
  };
  const Shares leaving = doors(from, from_slot);
  const Shares arriving = doors(to, to_slot);
  for (const EdgeShare& door : leaving) add_leg(from, outer_.edges[door.edge].device, door.share, route);
  for (const EdgeShare& door : arriving) add_leg(outer_.edges[door.edge].device, to, door.share, route);
  const int first_hub = outer_.edges[leaving[0].edge].hub;
  const int last_hub = outer_.edges[arriving[0].edge].hub;
  if (first_hub == last_hub) return outer_.cross(leaving, arriving, route);

  std::map<int, std::pair<Shares, Shares>> crossings = {{first_hub, {leaving, {}}}, {last_hub, {{}, arriving}}};
  for (const Transit& transit : transits(first_hub, last_hub)) {
    crossings[outer_.edges[transit.in].hub].second.push_back({transit.in, transit.share * share});
    crossings[outer_.edges[transit.out].hub].first.push_back({transit.out, transit.share * share});
    add_leg(outer_.edges[transit.in].device, outer_.edges[transit.out].device, transit.share * share, route);
  }
  for (const auto& [hub, sides] : crossings) outer_.cross(sides.first, sides.second, route);
}

void Network::find_route(int from, int to, Route& route) {
  route.clear();
  if (from == to) return;
  const Unit& near = units_[unit_of_[from]];
  const Unit& far = units_[unit_of_[to]];
  const double inside = &near == &far ? near.table->distance(from - near.first, to - near.first) : kFar;
  if (&near != &far && near.kin->slots == 1 && far.kin->slots == 1 &&
      slot_hubs_[near.first_slot] == slot_hubs_[far.first_slot] && access(from, 0).cost + access(to, 0).cost < kFar) {
    return add_outer_route(from, 0, to, 0, 1, route);
  }
  double best = kFar;
  llvm::SmallVector<std::pair<int, int>, 8> ties;
  for (const bool common : {true, false}) {
    for (int a = 0; a < near.kin->slots; ++a) {
      for (int b = 0; b < far.kin->slots; ++b) {
        const int first_hub = slot_hubs_[near.first_slot + a];
        const int last_hub = slot_hubs_[far.first_slot + b];
        if ((first_hub == last_hub) != common) continue;
        const double ends = access(from, a).cost + access(to, b).cost;
        consider(best, ties, common || ends == kFar ? ends : ends + hub_tree(first_hub).distance[last_hub],
                 std::pair(a, b));
      }
    }
    if (inside != kFar && (inside < best || tied(inside, best))) return add_leg(from, to, 1, route);
    for (const auto& [a, b] : ties) add_outer_route(from, a, to, b, 1 / real(count_of(ties)), route);
    if (!ties.empty()) return;
  }
  fail(Code::Unreachable, {},
       text("no route joins `{}` to `{}`{}", device_name(from), device_name(to),
            faults_.empty() ? "" : " without the failed parts"),
       faults_.empty() ? "join them with a `fabric` or a `link`" : "");
}

}  // namespace xhs::passes
