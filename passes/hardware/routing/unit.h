// The routing table of one template, a rack or less: shortest paths among its devices, found on first use.
#pragma once

#include <map>

#include "passes/hardware/routing/routing_graph.h"

namespace xhs::passes {

class UnitTable {
 public:
  UnitTable(const Part& unit, Totals& totals, LinkKinds& kinds, const Faults& faults, int first);
  ~UnitTable();
  UnitTable(const UnitTable&) = delete;
  UnitTable& operator=(const UnitTable&) = delete;

  int size() const { return static_cast<int>(devices.size()); }
  /// Infinite if the unit's own wiring does not join the two.
  double distance(int from, int to) { return tree(from)[to]; }
  /// What it costs to pass through a device.
  double transit_cost(int device) const;
  const Route& leg(int from, int to);

  RoutingGraph graph;
  std::vector<const Part*> devices;
  std::vector<int> nodes;  ///< for each device, the first device of its node

 private:
  struct Adjacency;
  void add(const Part& hardware, Totals& totals, int node);
  const std::vector<double>& tree(int from);
  std::vector<int> last_edges(int from, int vertex);
  int vertex_before(int vertex, int edge) const;
  Bandwidth width_through(int from, int vertex, int edge, std::map<int, Bandwidth>& known);

  std::unique_ptr<Adjacency> adjacency_;
  std::vector<std::vector<double>> trees_;
  std::vector<std::unique_ptr<Route>> legs_;
};

/// Whether two path costs are a tie, so that traffic splits between them.
inline bool tied(double a, double b) { return std::abs(a - b) <= 1e-11 * std::max(a, b); }

}  // namespace xhs::passes
