// A legal system as numbered devices and directed links, with a route between any two devices. It is divided into
// units, each a rack or less; equal units share one routing table, and the wiring above them is one RoutingGraph.
// A Network fills its tables as it is used, so it belongs to one thread.
#pragma once

#include "ir/support/hash.h"
#include "passes/hardware/routing/unit.h"

namespace xhs::passes {

class Network {
 public:
  /// A unit's table is quadratic in its devices.
  static constexpr int kLargestUnit = 512;

  Network(Totals& totals, const Part& system, Faults faults = {}, int largest_unit = kLargestUnit,
          LastResorts last_resorts = {});

  int device_count() const { return static_cast<int>(devices_.size()); }
  const Part& device(int number) const { return *devices_[number]; }
  std::string device_name(int number) const { return Numbering(totals_).name(system_, number); }
  /// The share of its speed that a device keeps; 0 if it has failed.
  double speed(int number) const;

  const std::vector<DirectedLink>& links() const { return links_; }
  const std::vector<LinkKind>& link_kinds() const { return kinds_.all; }

  /// Multiplies the capacities of each Tier's links. No route changes.
  void scale_links(const std::array<double, 3>& factors);
  /// Replaces `route` by the way from one device to another. Throws `unreachable` if there is none.
  void find_route(int from, int to, Route& route);

  // Each of these gives devices that belong together the same number.
  int node(int device) const {
    return units_[unit_of_[device]].first + table_of(device).nodes[device - units_[unit_of_[device]].first];
  }
  /// Devices of one node, or joined by scale-up links.
  int domain(int device) const { return domains_[device]; }
  /// The pods or clusters that the system holds are its sites.
  int site(int device) const { return units_[unit_of_[device]].site; }
  /// Devices on one line of a torus, along the given axis.
  int line(int axis, int device) const { return lines_[axis][device]; }
  int torus_axes() const { return static_cast<int>(lines_.size()); }
  bool has_direct_links() const { return direct_; }
  /// Whether some fabric joins switches that have endpoints to each other, as a dragonfly and a HyperX do.
  bool has_switch_meshes() const { return switch_meshes_; }
  /// The fabrics whose routes adapt to the load, each with its first link.
  const std::vector<std::pair<const Routes*, int>>& adaptive() const { return adaptive_; }
  bool has_faults() const { return !faults_.empty(); }
  /// Whether it is slow, or has a fault in a port, or in a NIC, a switch or a memory of its node, or in its host.
  bool impaired(int device);
  /// Equal for processors of one part, in sites of one template, whose own links and those of their nodes' other parts
  /// are equal in width, latency and faults.
  Hash condition(int device);
  /// The sum of its own links and those of its node's NICs: a rough order of devices of one part.
  Bandwidth width(int device);

 private:
  /// The cheapest ways between a device and one of the outer planes that its unit touches.
  struct Access {
    bool known = false;
    double cost = 0;
    double reach = 0;        ///< the part of the cost that lies inside the unit
    Bandwidth width;         ///< of the exits
    std::vector<int> exits;  ///< among the unit's outer edges
  };

  /// Units with the same table and the same outer edges. Their distinct outer planes are numbered as slots.
  struct EquivalenceClass {
    std::vector<int> slot_of_exit;
    int slots = 0;
    std::vector<Access> accesses;  ///< by device and slot
  };

  struct Unit {
    int first = 0;
    UnitTable* table = nullptr;
    int site = 0;
    int first_link = 0;
    int first_exit = 0;
    int first_slot = 0;
    EquivalenceClass* equivalence_class = nullptr;
  };

  /// Traffic that enters a unit from one outer plane and leaves it for another.
  struct Transit {
    int in;  ///< outer edges
    int out;
    double share;
  };
  struct PlaneTree {
    std::vector<double> distance;
    std::vector<std::vector<Transit>> arrivals;  ///< by plane: the ties for its last transit
  };

  // network.cpp
  void divide(const Part& hardware, int site, int largest_unit);
  void classify_units();
  void find_domains();
  const UnitTable& table_of(int device) const { return *units_[unit_of_[device]].table; }

  // conditions.cpp
  void survey();

  // routes.cpp
  struct SlotPair {
    int near;
    int far;
    friend bool operator==(const SlotPair&, const SlotPair&) = default;
  };
  void add_parallel_planes(int from, int to, llvm::SmallVectorImpl<SlotPair>& ties);
  const Access& access(int device, int slot);
  const Access& find_access(int device, int slot);
  const PlaneTree& plane_tree(int plane);
  const std::vector<Transit>& transits(int from_plane, int to_plane);
  void add_outer_route(int from, int from_slot, int to, int to_slot, double share, Route& route);
  void add_leg(int from, int to, double share, Route& route);

  Totals& totals_;
  const Part& system_;
  Faults faults_;
  LinkKinds kinds_;
  RoutingGraph outer_;
  std::vector<const Part*> devices_;
  std::vector<int> unit_of_;
  std::vector<Unit> units_;
  std::vector<int> slot_planes_;
  std::map<std::pair<const Part*, int>, UnitTable> tables_;  ///< a unit with a fault has a table of its own
  std::unordered_map<Hash, EquivalenceClass> classes_;
  std::vector<DirectedLink> links_;
  std::vector<int> domains_;
  std::vector<std::vector<int>> lines_;
  bool direct_ = false;
  bool switch_meshes_ = false;
  std::vector<std::pair<const Routes*, int>> adaptive_;
  std::vector<const Part*> sites_;
  std::vector<Hash> conditions_;  ///< by device, once surveyed
  std::vector<bool> impaired_;
  std::vector<Bandwidth> widths_;
  std::vector<std::vector<int>> edges_of_plane_;
  std::unordered_map<int, PlaneTree> plane_trees_;
  std::map<std::pair<int, int>, std::vector<Transit>> transits_;
};

}  // namespace xhs::passes
