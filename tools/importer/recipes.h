// Which topology a file's edges form. A candidate is built with the topology's own code, and counts only if it has the
// same edges, whatever the order of its switches.
#pragma once

#include "frontend/readers/infragraph.h"
#include "ir/design/hardware.h"

namespace xhs::tools::importer {

/// A network as a file has it. Its vertices are the endpoint devices in their order, and then the switches.
struct Network {
  struct Edge {
    Count a = 0;
    Count b = 0;  ///< the higher
    Count lanes = 1;
  };

  std::vector<Count> nodes;  ///< for each endpoint, a number that those of one node share
  Count switches = 0;
  std::vector<Edge> edges;

  Count endpoints() const { return count_of(nodes); }
  /// The lanes at each vertex.
  std::vector<Count> degrees() const;
};

struct Recipe {
  TopologySettings settings;
  Count radix = 0;
  Count breakout = 1;
  Count ports = 0;  ///< of each device, in a topology without switches

  bool builds(const Network& network) const;
  /// `fat_tree(switch = ..., rails = 8)`. An `ideal` one gets its bandwidth and latency among `more`.
  std::string write(const std::vector<std::string>& more) const;
};

/// What the annotations of an export say. Throws `data-file` for a figure that is none.
std::optional<Recipe> annotated_recipe(const frontend::Annotations& fabric);
/// The first of the usual topologies that builds the network. `declared_radix` may be 0.
std::optional<Recipe> recognise(const Network& network, Count declared_radix);

}  // namespace xhs::tools::importer
