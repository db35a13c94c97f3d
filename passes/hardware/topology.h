// A topology: its bill of materials in closed form, its routes, and its expansion into single switches and links.
// To add one, give it a TopologyKind, rows in ir/space/tables/topologies.cpp, a file in topologies/, and a line in
// topologies/topology.cpp.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "passes/hardware/floor.h"

namespace xhs::passes {

/// A fabric's endpoints, folded.
struct Endpoints {
  Count ports = 0;
  Count devices = 0;
  Count fewest_ports = 0;  ///< on any one device

  bool accelerators = true;  ///< every device is one
  std::map<Count, Count> nodes_by_ports;
  std::vector<std::pair<const Protocol*, Count>> protocols;  ///< and the ports that speak each
  Bandwidth bandwidth;                                       ///< of all ports together, as they run in this fabric
  Bandwidth slowest;                                         ///< of one port
};

/// What a topology is sized from.
struct Site {
  const Fabric& fabric;
  Endpoints ends;
  Floor floor;
  Count radix = 0;     ///< the switch's ports of the protocol in use
  Count breakout = 1;  ///< endpoint ports on one switch port
  Bandwidth trunk;     ///< of one link between switches
  Time trunk_latency;
  Time switch_latency;
  bool cabled = false;  ///< otherwise its links are free, like board traces

  const TopologySettings& settings() const { return fabric.topology; }
  const std::string& switch_name() const { return settings().switch_part->name; }
  [[noreturn]] void refuse(Code code, std::string message, std::string help = {}) const;
  /// The time that a signal takes through a mean cable of a group.
  Time flight(const Lengths& lengths) const;
  /// The latency of a link between switches, with its cable, and of the switch at its far end.
  Time hop(const Lengths& lengths) const;
  /// Half of the endpoints' own bandwidth, which bounds every bisection.
  Bandwidth half_of_endpoints() const;
};

/// Light in fibre and signals in copper both travel at about two thirds of c.
inline Time flight_time(Length length) { return Time{length.value * 5e-9}; }

struct CableGroup {
  std::string role;
  Lengths lengths;
};

struct Bill {
  std::vector<Count> switches;     ///< on each level, leaves first
  std::vector<CableGroup> cables;  ///< the first plugs into endpoints, and the rest join switches
  Count diameter = 0;
  Bandwidth bisection;
};

/// Ports of one device that a topology treats as one.
struct Attachment {
  int device = 0;
  Count ports = 1;
  Count position = 0;   ///< of the first among its node's ports in this fabric
  Bandwidth bandwidth;  ///< of them all
  Time latency;
};

struct LinkShare {
  int link;
  double share;
};

/// Collects a route's links, renumbered from one fabric's to the whole machine's.
struct RouteSink {
  std::vector<LinkShare>& links;
  int base = 0;
  void add(Count link, double share) const { links.push_back({base + static_cast<int>(link), share}); }
};

/// The directed links of one fabric, and the routes over them. Links that even splitting always loads alike are one.
class Routes {
 public:
  virtual ~Routes() = default;
  /// Adds the links between two attachments, each with the part of `share` that it carries. Returns the latency.
  virtual Time route(int from, int to, double share, const RouteSink& sink) const = 0;

  /// Adds the longer ways that can stand in for a link, with equal shares that sum to 1; none if there is none.
  virtual void detour(Count /*link*/, const RouteSink& /*sink*/) const {}

  std::vector<Bandwidth> capacities;
  /// With more busy links than this, the others have no room for detours. Zero where routes do not adapt.
  Count most_detours = 0;
};

/// Every switch and link. Vertices are the attachments, then the switches.
struct Expansion {
  Count vertices = 0;
  std::vector<std::pair<Count, Count>> links;
  void join(Count a, Count b, Count times = 1) { links.insert(links.end(), times, {a, b}); }
};

class Topology {
 public:
  virtual ~Topology() = default;
  const Bill& bill() const { return bill_; }

  /// Whether each port is an attachment of its own, as opposed to each device.
  virtual bool attaches_ports() const { return false; }
  /// Whether devices are joined to each other, without switches.
  virtual bool direct() const { return false; }
  /// Separate networks that it consists of. A port belongs to the one of its position, mod this.
  virtual Count planes() const { return 1; }
  /// For a grid, the devices along each axis.
  virtual std::vector<Count> axes() const { return {}; }

  /// The result refers to this topology.
  virtual std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const = 0;
  virtual Expansion expand(std::span<const Attachment> attachments) const = 0;

 protected:
  Bill bill_;
};

/// Sizes the site's topology, which keeps a reference to the site. Throws a Failure if it cannot be built.
std::unique_ptr<Topology> make_topology(const Site& site);

}  // namespace xhs::passes
