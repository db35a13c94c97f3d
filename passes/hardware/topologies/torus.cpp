// Rings, tori and meshes of directly joined devices, routed one axis after the other, the shorter way round.
#include <algorithm>

#include "ir/support/divisors.h"
#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

struct Axis {
  Count size = 1;
  Count stride = 1;
  Count width = 0;     ///< links from a device to the next
  bool wraps = false;  ///< never on an axis of two, whose two ways round are one wider bundle

  /// The device after `device`, or -1 at an open end.
  Count next(Count device) const {
    if (device / stride % size + 1 < size) return device + stride;
    return wraps ? device - (size - 1) * stride : -1;
  }
};

/// `n` as a product of `axes` factors that are as equal as they can be.
std::vector<Count> near_cube(Count n, Count axes) {
  std::vector<Count> shape;
  for (; axes > 0; --axes) {
    const std::vector<Count> options = divisors(n);
    shape.push_back(
        *std::ranges::find_if(options, [&](Count side) { return at_most(real(n), std::pow(real(side), real(axes))); }));
    n /= shape.back();
  }
  return shape;
}

class TorusRoutes final : public Routes {
 public:
  TorusRoutes(std::span<const Attachment> attachments, const std::vector<Axis>& axes, Time flight) : axes_(axes) {
    const auto port = [&](Count device) { return attachments[device].bandwidth / real(attachments[device].ports); };
    for (Count device = 0; device < count_of(attachments); ++device) {
      hop_ = std::max(hop_, attachments[device].latency + flight);
      for (const Axis& axis : axes) {  // the bundle to the next device, there and back
        positions_.push_back(device / axis.stride % axis.size);
        const Count next = axis.next(device);
        capacities.insert(capacities.end(), 2,
                          real(axis.width) * std::min(port(device), port(next < 0 ? device : next)));
      }
    }
  }

  Time route(int from, int to, double share, const RouteSink& sink) const override {
    const Count axes = count_of(axes_);
    Count at = from;
    Count hops = 0;
    for (Count a = 0; a < axes; ++a) {
      const Axis& axis = axes_[a];
      const Count here = positions_[from * axes + a];
      const Count there = positions_[to * axes + a];
      if (here == there) continue;
      const Count origin = at - here * axis.stride;
      const Count up = there > here ? there - here : there - here + axis.size;
      const Count down = axis.size - up;
      const double upwards = !axis.wraps ? (there > here ? 1 : 0) : up < down ? 1 : up == down ? 0.5 : 0;
      const auto link = [&](Count position) {
        return 2 * ((origin + (position < axis.size ? position : position - axis.size) * axis.stride) * axes + a);
      };
      for (Count i = 0; upwards > 0 && i < up; ++i) sink.add(link(here + i), share * upwards);
      for (Count i = 0; upwards < 1 && i < down; ++i) sink.add(link(there + i) + 1, share * (1 - upwards));
      hops += upwards > 0 ? up : down;
      at = origin + there * axis.stride;
    }
    return hop_ * real(hops);
  }

 private:
  const std::vector<Axis>& axes_;
  std::vector<Count> positions_;  ///< by device and axis, since a division takes longer than the rest of a route
  Time hop_;
};

class Torus final : public Topology {
 public:
  explicit Torus(const Site& site) {
    const Endpoints& ends = site.ends;
    const Count n = volume(site, {ends.devices});
    const bool ring = site.settings().kind == TopologyKind::Ring;
    const bool wrap = site.settings().wrap;
    std::vector<Count> shape = ring ? std::vector<Count>{n} : site.settings().shape;
    if (shape.empty()) shape = near_cube(n, std::clamp<Count>(ends.fewest_ports / 2, 1, 3));
    if (volume(site, shape) != n) {
      site.refuse(Code::PortCount, text("its shape has {} places, but it goes over {}", grouped(volume(site, shape)),
                                        counted(n, "device")));
    }
    Count needed = 0;
    for (const Count side : shape) needed += std::min<Count>(2, side - 1);
    if (ends.fewest_ports < needed) {
      site.refuse(
          Code::SwitchRadix,
          text("this shape needs {} on each device, but one has {}", counted(needed, "port"), ends.fewest_ports),
          "use fewer axes");
    }
    const Count per_direction = ends.fewest_ports / (2 * count_of(shape));
    Count stride = 1;
    for (const Count side : shape) {
      const Count width = std::max<Count>(1, per_direction * (side == 2 && wrap ? 2 : 1));
      if (side > 1) axes_.push_back({side, stride, width, wrap && side > 2});
      stride *= side;
    }

    CableGroup cables{"direct"};
    for (const Axis& axis : axes_) {
      bill_.diameter += axis.wraps ? axis.size / 2 : axis.size - 1;
      const Bandwidth cut = ratio(n, axis.size) * real(axis.width * (axis.wraps ? 2 : 1)) * ends.slowest;
      if (&axis == &axes_.front() || cut < bill_.bisection) bill_.bisection = cut;
      for (Count device = 0; device < n; ++device) {
        const Count next = axis.next(device);
        if (next >= 0)
          cables.lengths.add(site.floor.between_devices(site.floor.spot(device * ends.ports / n),
                                                        site.floor.spot(next * ends.ports / n)),
                             axis.width);
      }
    }
    bill_.cables = {cables};
    flight_ = site.flight(cables.lengths);
  }

  bool direct() const override { return true; }

  std::vector<Count> axes() const override {
    std::vector<Count> sizes;
    sizes.reserve(axes_.size());
    for (const Axis& axis : axes_) sizes.push_back(axis.size);
    return sizes;
  }

  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<TorusRoutes>(attachments, axes_, flight_);
  }

  Expansion expand(std::span<const Attachment> attachments) const override {
    Expansion graph{count_of(attachments)};
    for (const Axis& axis : axes_) {
      for (Count device = 0; device < graph.vertices; ++device) {
        if (axis.next(device) >= 0) graph.join(device, axis.next(device), axis.width);
      }
    }
    return graph;
  }

 private:
  std::vector<Axis> axes_;
  Time flight_;
};

}  // namespace

std::unique_ptr<Topology> make_torus(const Site& site) { return std::make_unique<Torus>(site); }

}  // namespace xhs::passes
