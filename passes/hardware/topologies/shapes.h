// The topologies, one in each file of this folder, and what several of them share.
#pragma once

#include "passes/hardware/topology.h"

namespace xhs::passes {

std::unique_ptr<Topology> make_ideal(const Site& site);
std::unique_ptr<Topology> make_switched(const Site& site);
std::unique_ptr<Topology> make_full_mesh(const Site& site);
std::unique_ptr<Topology> make_torus(const Site& site);
std::unique_ptr<Topology> make_fat_tree(const Site& site);
std::unique_ptr<Topology> make_dragonfly(const Site& site);
std::unique_ptr<Topology> make_hyperx(const Site& site);

/// Routes that start and end on an attachment's own links: link 2i leaves attachment i, and 2i + 1 enters it.
class EdgeRoutes : public Routes {
 public:
  /// `beyond` is added to each route's latency: the two cables and the first switch.
  EdgeRoutes(std::span<const Attachment> attachments, Time beyond);
  Time route(int from, int to, double share, const RouteSink& sink) const final;

 protected:
  /// The part of the route between the attachments' switches.
  virtual Time across(int /*from*/, int /*to*/, double /*share*/, const RouteSink& /*sink*/) const { return {}; }
  /// Appends `count` links and returns the first.
  Count add_links(Count count, Bandwidth capacity);

 private:
  std::vector<Time> latencies_;
  Time beyond_;
};

/// The latency of a route that meets one switch, without the endpoints' protocols.
Time through_one_switch(const Site& site, const Bill& bill);

/// Cables from the endpoints to switches that each serve `ports_each` of them in order.
CableGroup endpoint_cables(const Site& site, Count ports_each);

/// Links that cross a cut through the middle of `n` fully meshed members, for each link between a pair.
inline double mesh_cut(Count n) { return std::floor(real(n) / 2) * std::ceil(real(n) / 2); }

/// The product of a shape, or a refusal if it is absurdly large.
Count volume(const Site& site, const std::vector<Count>& shape);

}  // namespace xhs::passes
