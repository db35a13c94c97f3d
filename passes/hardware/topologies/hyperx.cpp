// HyperX (Ahn et al., 2009): a grid of switches, fully meshed along each axis, routed one axis after the other.
#include <algorithm>

#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

Count neighbours(const std::vector<Count>& shape) {
  Count total = 0;
  for (const Count side : shape) total += side - 1;
  return total;
}

/// The smallest near-cube of `axes` sides with at least `switches` places.
std::vector<Count> enclosing(Count switches, Count axes) {
  std::vector<Count> shape;
  for (; axes > 0; --axes) {
    shape.push_back(static_cast<Count>(tolerant_ceil(std::pow(real(switches), 1 / real(axes)))));
    switches = ceil_div(switches, shape.back());
  }
  return shape;
}

class HyperX final : public Topology {
 public:
  explicit HyperX(const Site& site) : site_(site) {
    size();
    bill_.switches = {switches_};
    bill_.cables = {endpoint_cables(site, endpoints_), {"switch to switch"}};
    std::vector<Spot> spots;
    spots.reserve(switches_);
    for (Count s = 0; s < switches_; ++s) spots.push_back(site.floor.middle(s * endpoints_, (s + 1) * endpoints_));
    for_each_pair(
        [&](Count a, Count b) { bill_.cables[1].lengths.add(site.floor.to_switch(spots[a], spots[b]), width_); });
    bill_.diameter = site.ends.ports > 1 ? 2 : 0;
    bill_.bisection = site.half_of_endpoints();
    Count stride = 1;
    for (const Count side : shape_) {
      if (side > 1 && stride * endpoints_ < site.ends.ports) {  // endpoints differ along this axis
        ++bill_.diameter;
        bill_.bisection =
            std::min(bill_.bisection, mesh_cut(side) * ratio(switches_, side) * real(width_) * site.trunk);
      }
      stride *= side;
    }
  }

  bool attaches_ports() const override { return true; }
  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<GridRoutes>(*this, attachments);
  }

  Expansion expand(std::span<const Attachment> attachments) const override {
    const Count first = count_of(attachments);
    Expansion graph{first + switches_};
    for (Count i = 0; i < first; ++i) graph.join(i, first + i / endpoints_);
    for_each_pair([&](Count a, Count b) { graph.join(first + a, first + b, width_); });
    return graph;
  }

 private:
  class GridRoutes final : public EdgeRoutes {
   public:
    GridRoutes(const HyperX& grid, std::span<const Attachment> attachments)
        : EdgeRoutes(attachments, through_one_switch(grid.site_, grid.bill_)),
          grid_(grid),
          links_each_(neighbours(grid.shape_) + count_of(grid.shape_)),
          first_(add_links(grid.switches_ * links_each_, grid.site_.trunk * real(grid.width_))),
          hop_(grid.site_.hop(grid.bill_.cables[1].lengths)) {
      if (grid.site_.settings().routing == Routing::Adaptive) most_detours = 4 * grid.switches_;
    }

    void detour(Count link, const RouteSink& sink) const override {
      if (link < first_) return;
      const Count at = (link - first_) / links_each_;
      Count there = (link - first_) % links_each_;
      Count stride = 1;
      Count offset = 0;
      std::size_t axis = 0;
      for (; there >= grid_.shape_[axis]; ++axis) {
        there -= grid_.shape_[axis];
        offset += grid_.shape_[axis];
        stride *= grid_.shape_[axis];
      }
      const Count side = grid_.shape_[axis];
      const Count here = at / stride % side;
      for (Count way = 0; way < side; ++way) {
        if (way == here || way == there) continue;
        sink.add(first_ + at * links_each_ + offset + way, 1 / real(side - 2));
        sink.add(first_ + (at + (way - here) * stride) * links_each_ + offset + there, 1 / real(side - 2));
      }
    }

   private:
    Time across(int from, int to, double share, const RouteSink& sink) const override {
      Count at = from / grid_.endpoints_;
      const Count target = to / grid_.endpoints_;
      Time latency;
      Count stride = 1;
      Count offset = 0;
      for (const Count side : grid_.shape_) {
        const Count there = target / stride % side;
        if (const Count here = at / stride % side; here != there) {
          sink.add(first_ + at * links_each_ + offset + there, share);
          at += (there - here) * stride;
          latency += hop_;
        }
        stride *= side;
        offset += side;
      }
      return latency;
    }

    const HyperX& grid_;
    Count links_each_;
    Count first_;
    Time hop_;
  };

  template <class Visit>
  void for_each_pair(Visit visit) const {
    Count stride = 1;
    for (const Count side : shape_) {
      for (Count s = 0; s < switches_; ++s) {
        for (Count back = 1; back <= s / stride % side; ++back) visit(s, s - back * stride);
      }
      stride *= side;
    }
  }

  /// Left out, the shape has the fewest axes that fit when endpoints and each axis get equal shares of the ports.
  void size() {
    constexpr Count kMostAxes = 8;
    const Count radix = site_.radix;
    const Count ports = ceil_div(site_.ends.ports, site_.breakout);
    const std::optional<Count> given = site_.settings().endpoints;
    shape_ = site_.settings().shape;
    const bool chosen = shape_.empty();
    Count down = chosen ? 0 : given.value_or(ceil_div(ports, volume(site_, shape_)));
    for (Count axes = 1; chosen && axes <= kMostAxes && (axes == 1 || down + neighbours(shape_) > radix); ++axes) {
      down = given.value_or(ports <= radix ? ports : std::max<Count>(1, radix / (axes + 1)));
      shape_ = enclosing(ceil_div(ports, down), axes);
    }
    switches_ = volume(site_, shape_);
    if (down + neighbours(shape_) > radix) {
      site_.refuse(Code::SwitchRadix,
                   text("a switch needs {} ports ({} for endpoints and {} to other switches), but `{}` has {}",
                        down + neighbours(shape_), down, neighbours(shape_), site_.switch_name(), radix),
                   radix > neighbours(shape_)
                       ? text("this shape takes at most {}",
                              counted((radix - neighbours(shape_)) * switches_ * site_.breakout, "endpoint"))
                       : "use more, shorter axes");
    }
    if (switches_ * down < ports) {
      site_.refuse(Code::PortCount,
                   text("{} with {} each cannot take {}", counted(switches_, "switch"), counted(down, "endpoint"),
                        counted(site_.ends.ports, "port")),
                   text("use `endpoints = {}`", ceil_div(ports, switches_)));
    }
    endpoints_ = down * site_.breakout;
    if (chosen && switches_ > 1)
      width_ = std::clamp<Count>(ceil_div(2 * down, shape_[0]), 1, (radix - down) / neighbours(shape_));
  }

  const Site& site_;
  std::vector<Count> shape_;
  Count switches_ = 0;
  Count endpoints_ = 0;  ///< on a switch
  Count width_ = 1;      ///< links between two neighbours
};

}  // namespace

std::unique_ptr<Topology> make_hyperx(const Site& site) { return std::make_unique<HyperX>(site); }

}  // namespace xhs::passes
