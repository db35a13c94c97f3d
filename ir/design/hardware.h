// A design's hardware as plain structs, still folded: each distinct instance is one Part, whatever its copies.
// ir/space/tables/hardware.cpp says what each field means. The pointers hold as long as the binding that made them.
#pragma once

#include <array>
#include <optional>

#include "ir/design/calibration.h"
#include "ir/design/declared.h"
#include "ir/design/dtype.h"
#include "ir/design/kind.h"
#include "ir/design/package.h"
#include "ir/design/places.h"
#include "ir/design/site.h"

namespace xhs::inline ir {

struct Protocol : Declared {
  Bandwidth bandwidth;
  Time latency;
  std::optional<Count> max_domain;
  double efficiency = 1;
  std::string transport;
  std::optional<Calibration> calibration;
};

/// Anything on a bill of materials. For a container, the first three are quotes that replace the sums of its contents.
struct Item : Declared {
  std::optional<Power> power;
  std::optional<Money> cost;
  std::optional<Mass> weight;
  std::optional<Time> mtbf;
  std::string source;  ///< of its figures
  Kind kind = Kind::Cable;
};

struct Cable : Item {
  std::vector<const Protocol*> protocols;
  std::optional<Length> reach;
  Count links = 1;
  Count breakout = 1;
  Count ports_per_plug = 0;
};

/// One `link` statement: the ports of `a` joined to those of `b`, pairwise.
struct Link {
  Places a;
  Places b;
  const Cable* cable = nullptr;
  std::optional<Length> length;
  std::optional<Bandwidth> bandwidth;
  std::optional<Time> latency;
  Location at;
};

enum class TopologyKind : std::uint8_t { Switched, FullMesh, Ring, Torus, FatTree, RailOnly, Dragonfly, HyperX, Ideal };
inline constexpr std::string_view kTopologyNames[] = {"switched",  "full_mesh", "ring",   "torus", "fat_tree",
                                                      "rail_only", "dragonfly", "hyperx", "ideal"};
constexpr Names names_of(TopologyKind /*tag*/) { return kTopologyNames; }

enum class Routing : std::uint8_t { Even, Ecmp, Adaptive, Minimal };
inline constexpr std::string_view kRoutingNames[] = {"even", "ecmp", "adaptive", "minimal"};
constexpr Names names_of(Routing /*tag*/) { return kRoutingNames; }

/// The arguments of `fat_tree(...)` and the like. Each kind takes a few, and leaves the others as they are here.
struct TopologySettings : Declared {
  TopologyKind kind = TopologyKind::Ideal;
  const Part* switch_part = nullptr;
  std::optional<std::vector<const Cable*>> cables;
  Routing routing = Routing::Even;

  std::optional<Count> count;
  std::vector<Count> shape;
  bool wrap = true;

  double oversubscription = 1;
  std::optional<Count> rails;
  Count planes = 1;
  std::optional<Count> leaf_ports;
  bool uniform = false;

  std::optional<Count> group;
  std::optional<Count> endpoints;
  std::optional<Count> global_links;
  std::optional<Count> spines;

  Bandwidth bandwidth;
  Time latency;
  bool contention = true;
  bool in_network_reduce = false;
  std::optional<Money> cost_per_device;
  std::optional<Power> power_per_device;
};

struct Fabric {
  std::string name;
  const Part* owner = nullptr;
  TopologySettings topology;
  Places endpoints;  ///< ports, or devices for `ideal`
  Location at;

  bool ideal() const { return topology.kind == TopologyKind::Ideal; }
};

enum class Cooling : std::uint8_t { Air, Liquid };
inline constexpr std::string_view kCoolingNames[] = {"air", "liquid"};
constexpr Names names_of(Cooling /*tag*/) { return kCoolingNames; }

/// How an accelerator's maker joins its scale-up ports.
enum class Wiring : std::uint8_t { Switches, ReducingSwitches, Mesh };
inline constexpr std::string_view kWiringNames[] = {"switches", "reducing_switches", "direct_mesh"};
constexpr Names names_of(Wiring /*tag*/) { return kWiringNames; }

/// A device or a container. A lone device has a container's default terms.
struct Part : Item, Assembly, SiteTerms {
  Height height;
  std::optional<Cooling> cooling;
  Places ports;

  // Processors.
  RatesByDtype flops{};  ///< zero where it has no rate
  const Part* memory = nullptr;
  std::optional<Count> cores;
  std::string reported_as;
  std::string platform;
  Wiring wiring = Wiring::Switches;
  std::optional<Power> idle_power;
  std::optional<Power> power_cap;
  Calibration calibration;

  // Memories, and what forwards traffic.
  Bytes capacity;
  Bandwidth bandwidth;
  Time latency;
  Area area;  ///< of a stack
  bool in_network_reduce = false;
  std::vector<const Cable*> cables;

  // Containers.
  Places parts;
  std::vector<Link> links;
  std::vector<Fabric> fabrics;
  Power base_power;
  double base_load = 1;
  Money base_cost;
  Mass base_weight;
  std::optional<Time> base_mtbf;
  std::optional<Power> max_power;
  std::optional<Height> max_height;
  std::optional<Mass> max_weight;
  std::optional<Count> racks_per_row;
  Length rack_pitch;
  Length row_pitch;
  const Part* network_rack = nullptr;
  Spending staff_cost;
  Time repair_time;

  bool is_container() const { return among(kind, kContainers); }
  bool is_processor() const { return among(kind, kProcessors); }
};

/// Its lists of ports, the one with most bandwidth first.
std::vector<const Slice*> widest_ports(const Part& device);

/// One distinct part in a system.
struct Occurrence {
  const Part* part = nullptr;
  Count copies = 0;
  std::string path;         ///< to its first run of copies: `racks[0..<4].servers[0..<2]`; empty for the system
  std::vector<Note> chain;  ///< the parts that lead there, from the inside out
};

/// Every distinct part in `system`, itself included, each after all that it holds.
std::vector<Occurrence> occurrences(const Part& system);

}  // namespace xhs::inline ir
