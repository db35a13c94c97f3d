// A network without parts: each device has its bandwidth, and nothing else ever binds.
#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

class Ideal final : public Topology {
 public:
  explicit Ideal(const Site& site) {
    if (site.ends.devices < 2) return;
    latency_ = site.settings().latency;
    bill_.diameter = 1;
    bill_.bisection = site.half_of_endpoints();
  }

  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<EdgeRoutes>(attachments, latency_);
  }
  Expansion expand(std::span<const Attachment> attachments) const override { return {count_of(attachments)}; }

 private:
  Time latency_;
};

}  // namespace

std::unique_ptr<Topology> make_ideal(const Site& site) { return std::make_unique<Ideal>(site); }

}  // namespace xhs::passes
