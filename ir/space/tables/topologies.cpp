// The topologies that a fabric can have.
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {

void add_topologies(Schemas& schemas) {
  using T = TopologySettings;
  const Rows<T> row;
  const Field switch_ =
      row(&T::switch_part, "switch", "The switch that it is built from.").of_kind(Kind::Switch).required();
  const Field cables = row(&T::cables, "cables", "Cables to choose from; left out, the switch's.");
  const Field endpoints = row(&T::endpoints, "endpoints", "Endpoint ports on each switch.").positive();
  const Field routing = row(&T::routing, "routing", "Split each transfer evenly over equal paths, or hash it onto one.")
                            .one_of({Routing::Even, Routing::Ecmp})
                            .otherwise(Routing::Even);
  const Field adaptive =
      row(&T::routing, "routing", "Whether part of a busy link's load may go by way of a third switch or group.")
          .one_of({Routing::Adaptive, Routing::Minimal})
          .otherwise(Routing::Adaptive);
  const auto topology = [&](TopologyKind kind, std::string_view doc, Fields fields) {
    add(schemas, {name_of(kind), Kind::Topology, doc, std::move(fields), true});
  };

  topology(
      TopologyKind::Switched, "One level of switches; every endpoint device reaches each of them.",
      {switch_, row(&T::count, "count", "Switches; left out, the fewest that have the ports.").positive(), cables});
  topology(TopologyKind::FullMesh, "Every pair of devices joined directly, by equally many links.", {cables});
  topology(TopologyKind::Ring, "Each device joined directly to the next and the one before.", {cables});
  topology(
      TopologyKind::Torus, "A grid of directly joined devices; the first axis varies fastest.",
      {
          row(&T::shape, "shape", "Devices along each axis; left out, as near a cube as the ports allow.").positive(),
          cables,
          row(&T::wrap, "wrap", "Whether the ends of each axis are joined.").otherwise(true),
      });
  topology(TopologyKind::FatTree, "A folded Clos network with as many levels as the endpoints need.",
           {
               switch_,
               row(&T::oversubscription, "oversubscription", "A leaf's ports down over its ports up.")
                   .within(Bound::AtLeastOne)
                   .otherwise(1),
               row(&T::rails, "rails", "Rails. An endpoint's rail is its position in its node, mod this.")
                   .positive()
                   .otherwise(1),
               row(&T::planes, "planes", "Separate trees; each node deals its ports among them in turn.")
                   .positive()
                   .otherwise(1),
               cables,
               row(&T::leaf_ports, "leaf_ports",
                   "Ports of a leaf that face endpoints; left out, the most that leave enough uplinks.")
                   .positive(),
               row(&T::uniform, "uniform", "Wire every leaf in full, with equally many links to each switch above it.")
                   .otherwise(false),
               routing,
           });
  topology(TopologyKind::RailOnly, "A separate tree for each rail; traffic changes rails over the scale-up fabric.",
           {switch_, row(&T::rails, "rails", "Rails; left out, one for each endpoint of a node.").positive(), cables,
            routing});
  topology(TopologyKind::Dragonfly, "Fully meshed groups of switches, with every pair of groups joined.",
           {
               switch_,
               row(&T::group, "group", "Switches in a group; with `spines`, its leaves.").positive(),
               endpoints,
               row(&T::global_links, "global_links", "Ports of each switch that lead to other groups.").positive(),
               cables,
               row(&T::spines, "spines",
                   "Makes each group a two-level tree (dragonfly+) with this many spines, which hold the global links.")
                   .positive(),
               adaptive,
           });
  topology(TopologyKind::HyperX, "A grid of switches, fully meshed along each axis.",
           {switch_, row(&T::shape, "shape", "Switches along each axis.").positive(), endpoints, cables, adaptive});
  topology(
      TopologyKind::Ideal, "A network without parts, over devices rather than ports.",
      {
          row(&T::bandwidth, "bandwidth", "Each device's rate, one direction.").required().positive(),
          row(&T::latency, "latency", "From any device to any other.").otherwise(Time{}),
          row(&T::contention, "contention", "Whether separate transfers share a device's bandwidth.").otherwise(true),
          row(&T::in_network_reduce, "in_network_reduce", "Whether it can sum what passes through it.")
              .otherwise(false),
          row(&T::cost_per_device, "cost_per_device", "Price. Left out, it is unknown.").or_none(),
          row(&T::power_per_device, "power_per_device", "Draw. Left out, it is unknown.").or_none(),
      });
}

}  // namespace xhs::inline ir::table
