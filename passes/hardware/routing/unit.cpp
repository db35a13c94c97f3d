#include "passes/hardware/routing/unit.h"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>

namespace xhs::passes {

/// Devices, then planes. Each edge of the graph is an arc each way.
struct UnitTable::Adjacency {
  struct Arc {
    double cost;
    int edge;
  };
  boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Arc> arcs;
};

UnitTable::UnitTable(const Part& unit, Totals& totals, std::vector<LinkKind>& kinds, const Faults& faults, int first)
    : graph(totals, kinds, faults, first) {
  add(unit, totals, -1);
  graph.finish();
  std::vector<std::pair<std::size_t, std::size_t>> ends;
  std::vector<Adjacency::Arc> arcs;
  for (int e = 0; e < static_cast<int>(graph.edges.size()); ++e) {
    const RoutingGraph::Edge& edge = graph.edges[e];
    ends.insert(ends.end(), {{edge.device, size() + edge.plane}, {size() + edge.plane, edge.device}});
    arcs.insert(arcs.end(), {{edge.cost + transit_cost(edge.device), e}, {edge.cost, e}});
  }
  adjacency_ = std::make_unique<Adjacency>(Adjacency{{boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(),
                                                      arcs.begin(), devices.size() + graph.planes.size()}});
  trees_.resize(devices.size());
  legs_.resize(devices.size() * devices.size());
}

UnitTable::~UnitTable() = default;

void UnitTable::add(const Part& hardware, Totals& totals, int node) {
  if (node < 0 && hardware.kind <= Kind::Node) node = size();
  if (!hardware.is_container()) {
    devices.push_back(&hardware);
    nodes.push_back(node);
    return;
  }
  graph.add_wiring(hardware, size());
  for (const Slice& slice : hardware.parts.slices) {
    for (Count i = 0; i < slice.count && totals.census(*slice.part).devices > 0; ++i) add(*slice.part, totals, node);
  }
}

double UnitTable::transit_cost(int device) const {
  // An accelerator relays only where that is shorter by more than a tie; memory, only where nothing else joins.
  const Kind kind = devices[device]->kind;
  return kind == Kind::Accelerator ? 1e-2 : kind == Kind::Memory ? 1e3 : 0;
}

const std::vector<double>& UnitTable::tree(int from) {
  std::vector<double>& distances = trees_[from];
  if (!distances.empty()) return distances;
  const auto& arcs = adjacency_->arcs;
  distances.resize(num_vertices(arcs));
  boost::dijkstra_shortest_paths_no_color_map(arcs, from,
                                              boost::weight_map(get(&Adjacency::Arc::cost, arcs))
                                                  .distance_map(distances.data())
                                                  .distance_inf(std::numeric_limits<double>::infinity()));
  for (double& distance : distances)
    distance = std::max(0.0, distance - transit_cost(from));  // the source pays no transit cost
  return distances;
}

const Route& UnitTable::leg(int from, int to) {
  std::unique_ptr<Route>& leg = legs_[static_cast<std::size_t>(from) * devices.size() + to];
  if (leg != nullptr) return *leg;
  leg = std::make_unique<Route>();
  const std::vector<double>& distance = tree(from);
  const auto& arcs = adjacency_->arcs;

  // Walks back from the target, splitting evenly wherever several shortest paths meet.
  std::map<std::pair<double, int>, double, std::greater<>> frontier = {{{distance[to], to}, 1.0}};
  std::map<int, std::vector<EdgeShare>> leaving;  // by plane
  for (; frontier.begin()->first.second != from; frontier.erase(frontier.begin())) {
    const auto [vertex, share] = std::pair(frontier.begin()->first.second, frontier.begin()->second);
    const bool plane = vertex >= size();
    std::vector<EdgeShare> feeding;
    for (auto [arc, end] = out_edges(static_cast<std::size_t>(vertex), arcs); arc != end; ++arc) {
      const auto before = static_cast<int>(target(*arc, arcs));
      const double step = graph.edges[arcs[*arc].edge].cost + (plane && before != from ? transit_cost(before) : 0);
      if (distance[before] < distance[vertex] &&
          tied(transit_cost(from) + distance[before] + step, transit_cost(from) + distance[vertex]))
        feeding.push_back({arcs[*arc].edge, 0});
    }
    for (EdgeShare& feed : feeding) {
      const RoutingGraph::Edge& edge = graph.edges[feed.edge];
      const int before = plane ? edge.device : size() + edge.plane;
      feed.share = share / real(count_of(feeding));
      frontier[{distance[before], before}] += feed.share;
      if (!plane) leaving[before].push_back(feed);
    }
    if (!plane) continue;
    std::ranges::sort(leaving[vertex], {}, &EdgeShare::edge);
    graph.cross(feeding, leaving[vertex], *leg);
  }
  return *leg;
}

}  // namespace xhs::passes
