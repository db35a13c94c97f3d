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

UnitTable::UnitTable(const Part& unit, Totals& totals, LinkKinds& kinds, const Faults& faults, int first)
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

int UnitTable::vertex_before(int vertex, int edge) const {
  return vertex >= size() ? graph.edges[edge].device : size() + graph.edges[edge].plane;
}

/// The edges by which the shortest paths from a device arrive at a vertex.
std::vector<int> UnitTable::last_edges(int from, int vertex) {
  const std::vector<double>& distance = tree(from);
  const auto& arcs = adjacency_->arcs;
  std::vector<int> edges;
  for (auto [arc, end] = out_edges(static_cast<std::size_t>(vertex), arcs); arc != end; ++arc) {
    const int edge = arcs[*arc].edge;
    const int before = vertex_before(vertex, edge);
    const double step = graph.edges[edge].cost + (before < size() && before != from ? transit_cost(before) : 0);
    if (distance[before] < distance[vertex] &&
        tied(transit_cost(from) + distance[before] + step, transit_cost(from) + distance[vertex]))
      edges.push_back(edge);
  }
  return edges;
}

/// What those paths can carry to the vertex through one of those edges. `known` has the same for whole vertices.
Bandwidth UnitTable::width_through(int from, int vertex, int edge, std::map<int, Bandwidth>& known) {
  const int before = vertex_before(vertex, edge);
  if (before == from) return graph.edges[edge].bandwidth;
  const auto [upstream, added] = known.try_emplace(before);
  for (const int earlier : added ? last_edges(from, before) : std::vector<int>())
    upstream->second += width_through(from, before, earlier, known);
  return std::min(graph.edges[edge].bandwidth, upstream->second);
}

const Route& UnitTable::leg(int from, int to) {
  std::unique_ptr<Route>& leg = legs_[static_cast<std::size_t>(from) * devices.size() + to];
  if (leg != nullptr) return *leg;
  leg = std::make_unique<Route>();
  const std::vector<double>& distance = tree(from);
  // Walks back from the target. Wherever several shortest paths meet, they share by their widths.
  std::map<std::pair<double, int>, double, std::greater<>> frontier = {{{distance[to], to}, 1.0}};
  std::map<int, std::vector<EdgeShare>> leaving;  // by plane
  std::map<int, Bandwidth> widths;
  for (; frontier.begin()->first.second != from; frontier.erase(frontier.begin())) {
    const int vertex = frontier.begin()->first.second;
    const double share = frontier.begin()->second;
    const bool plane = vertex >= size();
    const std::vector<int> edges = last_edges(from, vertex);
    std::vector<EdgeShare> feeding;
    feeding.reserve(edges.size());
    for (const int edge : edges)
      feeding.push_back({edge, edges.size() == 1 ? 1 : width_through(from, vertex, edge, widths).value});
    scale_to(feeding, share);
    for (const EdgeShare& feed : feeding) {
      const int before = vertex_before(vertex, feed.edge);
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
