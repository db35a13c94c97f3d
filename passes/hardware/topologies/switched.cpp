// One level of switches side by side, as in a scale-up domain: each device deals its ports among all of them.
#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

class Switched final : public Topology {
 public:
  explicit Switched(const Site& site) : site_(site) {
    const Endpoints& ends = site.ends;
    const Count each = site.radix * site.breakout;
    const Count needed = ceil_div(ends.ports, each);
    count_ = site.settings().count.value_or(std::min(needed, ends.fewest_ports));
    if (count_ > ends.fewest_ports) {
      site.refuse(Code::SwitchRadix,
                  text("each device must reach all {} switches, but one has only {}", count_,
                       counted(ends.fewest_ports, "port")),
                  needed <= ends.fewest_ports ? text("use `count = {}`", ends.fewest_ports) : "use `fat_tree`");
    }
    if (count_ < needed) {
      const std::string fit = text("at most {} of the {} devices fit",
                                   grouped(count_ * each * ends.devices / ends.ports), grouped(ends.devices));
      site.refuse(Code::SwitchRadix,
                  text("{} need a place, but {} x `{}` with {} each has {}", counted(ends.ports, "port"), count_,
                       site.switch_name(), each, grouped(count_ * each)),
                  needed <= ends.fewest_ports ? text("use `count = {}`; as it is, {}", needed, fit)
                                              : text("{}; `fat_tree` joins any number", fit));
    }
    bill_ = {{count_}, {endpoint_cables(site, ends.ports)}, ends.devices > 1 ? 2 : 0, site.half_of_endpoints()};
  }

  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<EdgeRoutes>(attachments, through_one_switch(site_, bill_));
  }

  Expansion expand(std::span<const Attachment> attachments) const override {
    Expansion graph{count_of(attachments) + count_};
    for (Count i = 0; i < count_of(attachments); ++i) {
      for (Count port = 0; port < attachments[i].ports; ++port)
        graph.join(i, count_of(attachments) + count_of(graph.links) % count_);
    }
    return graph;
  }

 private:
  const Site& site_;
  Count count_ = 0;
};

}  // namespace

std::unique_ptr<Topology> make_switched(const Site& site) { return std::make_unique<Switched>(site); }

}  // namespace xhs::passes
