// The topologies that a fabric can have.
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {

void add_topologies(Schemas& schemas) {
  const Field switch_ = instance("switch", Kind::Switch, "The switch that it is built from.").required();
  const Field cables = list_of(instance("cables", Kind::Cable, "Cables to choose from; left out, the switch's."));
  const Field rails = whole("rails", "Rails. An endpoint's rail is its position in its node, mod this.").positive();
  const Field endpoints = whole("endpoints", "Endpoint ports on each switch.").positive();
  const Field routing =
      one_of("routing", {"even", "ecmp"}, "Split each transfer evenly over equal paths, or hash it onto one.")
          .otherwise(Choice{"even"});
  const Field adaptive = one_of("routing", {"adaptive", "minimal"},
                                "Whether part of a busy link's load may go by way of a third switch or group.")
                             .otherwise(Choice{"adaptive"});
  const auto topology = [&](std::string_view name, std::string_view doc, Fields fields) {
    add(schemas, {name, Kind::Topology, doc, std::move(fields), true});
  };

  topology("switched", "One level of switches; every endpoint device reaches each of them.",
           {switch_, whole("count", "Switches; left out, the fewest that have the ports.").positive(), cables});
  topology("full_mesh", "Every pair of devices joined directly, by equally many links.", {cables});
  topology("ring", "Each device joined directly to the next and the one before.", {cables});
  topology("torus", "A grid of directly joined devices; the first axis varies fastest.",
           {list_of(whole("shape", "Devices along each axis; left out, as near a cube as the ports allow.").positive()),
            cables, flag("wrap", "Whether the ends of each axis are joined.").otherwise(true)});
  topology(
      "fat_tree", "A folded Clos network with as many levels as the endpoints need.",
      {switch_,
       number("oversubscription", "A leaf's ports down over its ports up.").within(Bound::AtLeastOne).otherwise(1),
       Field(rails).otherwise(1),
       whole("planes", "Separate trees; each node deals its ports among them in turn.").positive().otherwise(1), cables,
       whole("leaf_ports", "Ports of a leaf that face endpoints; left out, the most that leave enough uplinks.")
           .positive(),
       flag("uniform", "Wire every leaf in full, with equally many links to each switch above it.").otherwise(false),
       routing});
  topology("rail_only", "A separate tree for each rail; traffic changes rails over the scale-up fabric.",
           {switch_, Field{"rails", rails.type, "Rails; left out, one for each endpoint of a node."}.positive(), cables,
            routing});
  topology("dragonfly", "Fully meshed groups of switches, with every pair of groups joined.",
           {switch_, whole("group", "Switches in a group; with `spines`, its leaves.").positive(), endpoints,
            whole("global_links", "Ports of each switch that lead to other groups.").positive(), cables,
            whole("spines",
                  "Makes each group a two-level tree (dragonfly+) with this many spines, which hold the global links.")
                .positive(),
            adaptive});
  topology("hyperx", "A grid of switches, fully meshed along each axis.",
           {switch_, list_of(whole("shape", "Switches along each axis.").positive()), endpoints, cables, adaptive});
  topology("ideal", "A network without parts, over devices rather than ports.",
           {
               quantity<Bandwidth>("bandwidth", "Each device's rate, one direction.").required().positive(),
               quantity<Time>("latency", "From any device to any other.").otherwise(Time{}),
               flag("contention", "Whether separate transfers share a device's bandwidth.").otherwise(true),
               flag("in_network_reduce", "Whether it can sum what passes through it.").otherwise(false),
               quantity<Money>("cost_per_device", "Price. Left out, it is unknown.").or_none(),
               quantity<Power>("power_per_device", "Draw. Left out, it is unknown.").or_none(),
           });
}

}  // namespace xhs::inline ir::table
