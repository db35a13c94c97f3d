// A container's links and fabrics, expanded into single wires between ports.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::tools {

struct WireEnd {
  Count number = 0;  ///< of a device within the container, or of a switch of the fabric
  bool at_switch = false;
  std::string_view port;
  Count port_index = 0;
  Count branch = -1;  ///< of a breakout cable
  const Protocol* protocol = nullptr;
};

struct Wire {
  WireEnd a;
  WireEnd b;  ///< the switch, or the higher of two
  Bandwidth bandwidth;
  Time latency;  ///< in a fabric without the cable's length, and for a `link` with it
  Length length;
  const Cable* cable = nullptr;
};

struct FabricSwitch {
  Count tier = 0;
  Count index = 0;  ///< in its tier
  /// Of a leaf: from the inside out, the groups of leaves that it belongs to, without that of all.
  std::vector<Count> groups;
};

struct FabricWires {
  std::vector<FabricSwitch> switches;  ///< an `ideal` fabric has one
  std::vector<Wire> wires;             ///< those of endpoints first
};

FabricWires wires_of(const Fabric& fabric, passes::Totals& totals);
std::vector<Wire> wires_of(const Part& owner, const Link& link, passes::Totals& totals);

/// One part of a container's list.
struct PartStep {
  const Slice* slice = nullptr;
  Count offset = 0;  ///< in the slice
};
/// The parts that lead from a container down to its device of this number.
std::vector<PartStep> steps_to(const Part& container, Count device, passes::Totals& totals);

/// Throws `limit` for a system whose wires are too many to list.
void need_listable(passes::BuiltSystem system);

}  // namespace xhs::tools
