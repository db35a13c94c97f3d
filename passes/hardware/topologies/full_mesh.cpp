// Every pair of devices joined directly, by as many links as the ports allow.
#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

class MeshRoutes final : public Routes {
 public:
  MeshRoutes(std::span<const Attachment> attachments, Count per_pair, Time flight) : count_(count_of(attachments)) {
    for (const Attachment& a : attachments) {
      latency_ = std::max(latency_, a.latency + flight);
      for (const Attachment& b : attachments)
        capacities.push_back(real(per_pair) * std::min(a.bandwidth / real(a.ports), b.bandwidth / real(b.ports)));
    }
  }

  Time route(int from, int to, double share, const RouteSink& sink) const override {
    sink.add(from * count_ + to, share);
    return latency_;
  }

 private:
  Count count_;
  Time latency_;
};

class FullMesh final : public Topology {
 public:
  explicit FullMesh(const Site& site) {
    constexpr Count kMostDevices = 4096;  // its links are counted pair by pair
    const Endpoints& ends = site.ends;
    const Count n = ends.devices;
    if (ends.fewest_ports < n - 1) {
      site.refuse(Code::SwitchRadix,
                  text("a full mesh of {} devices needs {} on each, but one has {}", grouped(n), counted(n - 1, "port"),
                       ends.fewest_ports),
                  text("at most {} devices fit", ends.fewest_ports + 1));
    }
    if (n > kMostDevices)
      site.refuse(Code::Limit, text("a full mesh may join at most {} devices", grouped(kMostDevices)));
    per_pair_ = n > 1 ? ends.fewest_ports / (n - 1) : 0;
    CableGroup cables{"direct"};
    for (Count a = 0; a < n; ++a) {
      const Spot from = site.floor.spot(a * ends.ports / n);
      for (Count b = 0; b < a; ++b)
        cables.lengths.add(site.floor.between_devices(from, site.floor.spot(b * ends.ports / n)), per_pair_);
    }
    bill_ = {{}, {cables}, n > 1 ? 1 : 0, mesh_cut(n) * real(per_pair_) * ends.slowest};
    flight_ = site.flight(cables.lengths);
  }

  bool direct() const override { return true; }

  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<MeshRoutes>(attachments, std::max<Count>(1, per_pair_), flight_);
  }

  Expansion expand(std::span<const Attachment> attachments) const override {
    Expansion graph{count_of(attachments)};
    for (Count a = 0; a < graph.vertices; ++a) {
      for (Count b = 0; b < a; ++b) graph.join(a, b, per_pair_);
    }
    return graph;
  }

 private:
  Count per_pair_ = 0;
  Time flight_;
};

}  // namespace

std::unique_ptr<Topology> make_full_mesh(const Site& site) { return std::make_unique<FullMesh>(site); }

}  // namespace xhs::passes
