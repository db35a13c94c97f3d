// Turns a container's fabrics and links into switches, cables and network racks.
#pragma once

#include "passes/hardware/topology.h"

namespace xhs::passes {

/// So many of one switch, rack or cable, bought for a fabric or a link.
struct Purchase {
  const Item* item = nullptr;
  Count count = 0;
  std::string role;
  Count plugs = 0;  ///< for cables: the optical modules among them
};

struct BuiltFabric {
  std::unique_ptr<Site> site;
  std::unique_ptr<Topology> topology;
  const Part* switch_part = nullptr;
  Count switches = 0;
  std::vector<Count> cables;  ///< for each of the bill's groups
  Count network_racks = 0;
  std::vector<Purchase> purchases;

  const Fabric& fabric() const { return site->fabric; }
  bool ideal() const { return fabric().ideal(); }
  /// The rate of one endpoint port of this protocol, which the switch may hold down.
  Bandwidth port_rate(const Protocol& protocol) const;
};

/// Throws a Failure for a fabric that cannot be built: `protocol`, `switch-radix`, `cable-reach` and the like.
BuiltFabric build_fabric(const Fabric& fabric, Totals& totals);

/// The length of the cables of a `link` statement: as written, or the longest that the floor gives.
Length link_length(const Part& owner, const Link& link, Totals& totals);

/// The cables of a `link` statement; none for a board trace.
Purchase link_cables(const Link& link);

/// Whether the cable plugs into both.
bool joins(const Cable& cable, const Protocol& protocol, const Protocol& other);

}  // namespace xhs::passes
