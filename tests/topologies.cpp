// Each topology's closed forms and routes against its expansion into a Boost graph.
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/edmonds_karp_max_flow.hpp>

#include "passes/hardware/cabling.h"
#include "tests/support/bound.h"

namespace xhs::test {
namespace {

/// `nodes` x `each` devices of `ports` ports. Links carry 1 B/s and take so long that a latency counts them.
class Wired {
 public:
  static constexpr double kHop = 1e6;

  Wired(const std::string& topology, int nodes, int each, int ports, int radix)
      : bound_(text(R"(protocol lane {{ bandwidth = 1 B/s; latency = {} s }}
                       accelerator chip {{ port net[{}] = lane }}
                       switch sw {{ port net[{}] = lane }}
                       node n {{ part chips[{}] = chip }}
                       cluster c {{ part nodes[{}] = n; fabric net = {} over nodes.chips.net }}
                       system = c)",
                    kHop, ports, radix, each, nodes, topology)),
        fabric(bound_.design.totals().built(bound_.design.built_system().root.fabrics[0])),
        bill(fabric.topology->bill()) {
    const int together = fabric.topology->attaches_ports() ? 1 : ports;
    for (int port = 0; port < nodes * each * ports; port += together) {
      ends.push_back({port / ports, together, port % (each * ports), Bandwidth{1} * together, Time{kHop}});
    }
    expansion = fabric.topology->expand(ends);
  }

  std::vector<int> distances(std::size_t from) const {
    const boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> graph(
        expansion.links.begin(), expansion.links.end(), expansion.vertices);
    std::vector<int> distance(expansion.vertices, -1);
    distance[from] = 0;
    boost::breadth_first_search(
        graph, from,
        boost::visitor(boost::make_bfs_visitor(boost::record_distances(distance.data(), boost::on_tree_edge()))));
    return distance;
  }

  /// The most that the first half of the endpoints can send to the second.
  double flow_between_halves() const {
    using Traits = boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>;
    using Reverse = boost::property<boost::edge_reverse_t, Traits::edge_descriptor>;
    using Edge = boost::property<boost::edge_capacity_t, Count,
                                 boost::property<boost::edge_residual_capacity_t, Count, Reverse>>;
    boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Edge> graph(
        expansion.vertices + 2);
    const auto arc = [&](Count a, Count b, Count capacity) {
      const auto there = boost::add_edge(a, b, capacity, graph).first;
      const auto back = boost::add_edge(b, a, Count{0}, graph).first;
      boost::put(boost::edge_reverse, graph, there, back);
      boost::put(boost::edge_reverse, graph, back, there);
    };
    for (const auto& [a, b] : expansion.links) {
      arc(a, b, 1);
      arc(b, a, 1);
    }
    const Count source = expansion.vertices;
    for (Count i = 0; i < count_of(ends); ++i) i < count_of(ends) / 2 ? arc(source, i, 1000) : arc(i, source + 1, 1000);
    return real(boost::edmonds_karp_max_flow(graph, source, source + 1));
  }

 private:
  Bound bound_;

 public:
  const passes::BuiltFabric& fabric;
  const passes::Bill& bill;
  std::vector<passes::Attachment> ends;
  passes::Expansion expansion;
};

/// `shortest` is false where minimal routing may pass up a shorter way through a third group.
void check_against_graph(const std::string& topology, int nodes, int each, int ports, int radix, bool shortest = true) {
  INFO(text("{} over {} x {} x {} ports, radix {}", topology, nodes, each, ports, radix));
  const Wired wired(topology, nodes, each, ports, radix);
  const Count ends = count_of(wired.ends);
  CHECK(wired.expansion.vertices - ends == wired.fabric.switches);
  CHECK(count_of(wired.expansion.links) ==
        std::accumulate(wired.fabric.cables.begin(), wired.fabric.cables.end(), Count{0}));

  std::vector<Count> degrees(wired.expansion.vertices);
  for (const auto& [a, b] : wired.expansion.links) {
    ++degrees[a];
    ++degrees[b];
  }
  Count overused = 0;
  for (Count v = 0; v < count_of(degrees); ++v)
    overused += degrees[v] > (v < ends ? wired.ends[v].ports : radix) ? 1 : 0;
  CHECK(overused == 0);

  const std::unique_ptr<passes::Routes> routes = wired.fabric.topology->routes(wired.ends);
  const Count planes = wired.fabric.topology->planes();
  Count longest = 0;
  Count wrong = 0;
  for (int from = 0; from < ends; ++from) {
    const std::vector<int> distance = wired.distances(from);
    for (int to = 0; to < ends; ++to) {
      if (from == to || wired.ends[from].position % planes != wired.ends[to].position % planes) continue;
      std::vector<passes::LinkShare> links;
      const Count hops = std::llround(routes->route(from, to, 1, {links}).value / Wired::kHop);
      wrong += distance[to] < 0 || hops < distance[to] || (shortest && hops != distance[to]) ? 1 : 0;
      longest = std::max(longest, hops);
    }
  }
  CHECK(wrong == 0);
  CHECK(longest == wired.bill.diameter);
}

TEST_CASE("fat trees match their graphs") {
  Dice dice(1);
  for (int round = 0; round < 40; ++round) {
    const int each = dice.among({1, 2, 4});
    check_against_graph(
        text("fat_tree(sw, oversubscription = {}, rails = {}, planes = {}, uniform = {})", dice.among({1.0, 1.5, 3.0}),
             dice.between(1, each), dice.between(1, 2), dice.among({true, false})),
        dice.between(2, 30), each, dice.between(1, 2), dice.among({4, 7, 8, 12}));
  }
}

TEST_CASE("rail-only networks match their graphs") {
  Dice dice(2);
  for (int round = 0; round < 10; ++round)
    check_against_graph("rail_only(sw)", dice.between(2, 30), dice.between(1, 4), 1, 6);
}

TEST_CASE("one level of switches and full meshes match their graphs") {
  for (int devices = 2; devices <= 8; ++devices) {
    check_against_graph("switched(sw)", devices, 1, 4, 8);
    check_against_graph("full_mesh()", devices, 1, 7, 1);
  }
}

TEST_CASE("rings and tori match their graphs") {
  Dice dice(3);
  for (int round = 0; round < 20; ++round) {
    const int x = dice.between(2, 5);
    const int y = dice.between(1, 4);
    const int z = dice.between(1, 3);
    check_against_graph(text("torus([{}, {}, {}], wrap = {})", x, y, z, dice.among({true, false})), y * z, x,
                        dice.among({6, 12}), 1);
    check_against_graph("ring()", 2 + round, 1, dice.between(2, 4), 1);
  }
}

TEST_CASE("dragonflies match their graphs") {
  Dice dice(4);
  for (int round = 0; round < 25; ++round) {
    check_against_graph("dragonfly(sw)", dice.between(2, 72), 1, 1, dice.among({8, 11, 16}), false);
    check_against_graph("dragonfly(sw, spines = 4)", dice.between(2, 100), 1, 1, 8, false);
  }
}

TEST_CASE("HyperX networks match their graphs") {
  Dice dice(5);
  for (int round = 0; round < 25; ++round)
    check_against_graph("hyperx(sw)", dice.between(2, 100), 1, 1, dice.among({10, 12, 16}));
}

TEST_CASE("bisection bandwidth is the flow between the halves") {
  const std::tuple<const char*, int, int, int> cases[] = {
      {"switched(sw)", 8, 2, 8},
      {"full_mesh()", 6, 10, 1},
      {"ring()", 10, 4, 1},
      {"torus([4, 8])", 32, 4, 1},
      {"torus([2, 4, 6], wrap = false)", 48, 6, 1},
      {"fat_tree(sw)", 32, 1, 8},
      {"fat_tree(sw)", 128, 1, 8},
      {"fat_tree(sw)", 32, 1, 4},
      {"fat_tree(sw, oversubscription = 3)", 48, 1, 8},
      {"fat_tree(sw, oversubscription = 3)", 96, 1, 8},
      {"dragonfly(sw, group = 3, endpoints = 4, global_links = 1)", 48, 1, 8},
      {"dragonfly(sw, group = 2, endpoints = 4, global_links = 2, spines = 3)", 32, 1, 8},
      {"hyperx(sw, [4, 4], 4)", 64, 1, 10},
      {"hyperx(sw, [6, 2], 3)", 36, 1, 10}};
  for (const auto& [topology, devices, ports, radix] : cases) {
    INFO(topology << " over " << devices);
    const Wired wired(topology, devices, 1, ports, radix);
    CHECK(wired.bill.bisection.value == Near{wired.flow_between_halves()});
  }
}

}  // namespace
}  // namespace xhs::test
