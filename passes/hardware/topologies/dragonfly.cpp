// Dragonfly (Kim et al., 2008), and with `spines` dragonfly+ (Shpiner et al., 2017). Routes are minimal.
#include <algorithm>

#include "passes/hardware/topologies/shapes.h"

namespace xhs::passes {
namespace {

class Dragonfly final : public Topology {
 public:
  explicit Dragonfly(const Site& site) : site_(site), spines_(site.settings().spines.value_or(0)) {
    size();
    const Count ports = site.ends.ports;
    const Count span = size_ * endpoints_;
    bill_.switches = {groups_ * size_};
    if (spines_ > 0) bill_.switches.push_back(groups_ * spines_);
    bill_.cables = {endpoint_cables(site, span), {"local"}, {"global"}};
    bill_.cables[1].lengths.add(site.floor.local(),
                                groups_ * (spines_ > 0 ? size_ * spines_ : size_ * (size_ - 1) / 2) * local_width_);
    std::vector<Spot> spots;
    for (Count group = 0; group < groups_; ++group) {
      spots.push_back(site.floor.middle(group * span, std::min(ports, (group + 1) * span)));
      for (Count other = 0; other < group; ++other)
        bill_.cables[2].lengths.add(site.floor.to_switch(spots[group], spots[other]), global_width_);
    }
    const Count local_hops = spines_ > 0 ? 2 : size_ > 1 ? 1 : 0;
    if (groups_ == 1) {
      bill_.diameter = ports < 2 ? 0 : ports <= endpoints_ ? 2 : 2 + local_hops;
    } else {
      bill_.diameter = 3 + (spines_ > 0 ? 2 : global_width_ >= size_ ? local_hops : 2 * local_hops);
    }
    bill_.bisection = site.half_of_endpoints();
    const double local_cut = (spines_ > 0 ? real(size_ * spines_) / 2 : mesh_cut(size_)) * real(local_width_);
    if (groups_ > 1) bill_.bisection = std::min(bill_.bisection, mesh_cut(groups_) * real(global_width_) * site.trunk);
    if (size_ > 1 && (groups_ == 1 || spines_ > 0))
      bill_.bisection = std::min(bill_.bisection, real(groups_) * local_cut * site.trunk);
  }

  bool attaches_ports() const override { return true; }
  std::unique_ptr<Routes> routes(std::span<const Attachment> attachments) const override {
    return std::make_unique<GroupRoutes>(*this, attachments);
  }

  Expansion expand(std::span<const Attachment> attachments) const override {
    const Count leaves = count_of(attachments);
    const Count spines = leaves + groups_ * size_;
    Expansion graph{spines + groups_ * spines_};
    for (Count i = 0; i < count_of(attachments); ++i) graph.join(i, leaves + i / endpoints_);
    for (Count group = 0; group < groups_; ++group) {
      for (Count a = 0; a < size_; ++a) {
        for (Count b = 0; b < (spines_ > 0 ? spines_ : a); ++b)
          graph.join(leaves + group * size_ + a,
                     spines_ > 0 ? spines + group * spines_ + b : leaves + group * size_ + b, local_width_);
      }
      const auto vertex = [&](Count own, Count other, Count link) {
        return (spines_ > 0 ? spines : leaves) + own * gateways() + gateway(own, other, link);
      };
      for (Count other = 0; other < group; ++other) {
        for (Count link = 0; link < global_width_; ++link)
          graph.join(vertex(group, other, link), vertex(other, group, link));
      }
    }
    return graph;
  }

 private:
  class GroupRoutes final : public EdgeRoutes {
   public:
    GroupRoutes(const Dragonfly& fly, std::span<const Attachment> attachments)
        : EdgeRoutes(attachments, through_one_switch(fly.site_, fly.bill_)),
          fly_(fly),
          lanes_(fly.spines_ > 0 ? 1 : std::min(fly.size_, fly.global_width_)),
          local_hop_(fly.site_.hop(fly.bill_.cables[1].lengths)),
          global_hop_(fly.site_.hop(fly.bill_.cables[2].lengths)) {
      const Bandwidth trunk = fly.site_.trunk;
      const Count switches = fly.groups_ * fly.size_;
      first_local_ = fly.spines_ > 0 ? add_links(2 * switches, trunk * real(fly.spines_ * fly.local_width_))
                                     : add_links(switches * fly.size_, trunk * real(fly.local_width_));
      first_global_ = count_of(capacities);
      for (Count pair = 0; pair < fly.groups_ * fly.groups_; ++pair) {
        for (Count lane = 0; lane < lanes_; ++lane)
          add_links(1, trunk * real(ceil_div(fly.global_width_ - lane, lanes_)));
      }
      if (fly.site_.settings().routing == Routing::Adaptive) most_detours = 4 * switches + 4 * fly.groups_ * lanes_;
    }

    void detour(Count link, const RouteSink& sink) const override {
      const Count size = fly_.size_;
      if (link < first_local_ || (link < first_global_ && fly_.spines_ > 0)) return;
      if (link < first_global_) {
        const Count source = (link - first_local_) / size;
        const Count first = source - source % size;
        const Count target = first + (link - first_local_) % size;
        for (Count way = first; way < first + size; ++way) {
          if (way == source || way == target) continue;
          between(source, way, 1 / real(size - 2), sink);
          between(way, target, 1 / real(size - 2), sink);
        }
        return;
      }
      const Count lane = (link - first_global_) % lanes_;
      const Count here = (link - first_global_) / lanes_ / fly_.groups_;
      const Count there = (link - first_global_) / lanes_ % fly_.groups_;
      const double share = 1 / real(std::max<Count>(1, fly_.groups_ - 2));
      for (Count way = 0; way < fly_.groups_; ++way) {
        if (way == here || way == there) continue;
        if (fly_.spines_ > 0) {  // spines of a group meet through its leaves, which is not counted
          sink.add(first_global_ + here * fly_.groups_ + way, share);
          sink.add(first_global_ + way * fly_.groups_ + there, share);
          continue;
        }
        const Count middle = way * size + fly_.gateway(way, here, lane);
        between(here * size + fly_.gateway(here, there, lane), middle, share, sink);
        between(middle, there * size + fly_.gateway(there, here, lane), share, sink);
      }
    }

   private:
    Time across(int from, int to, double share, const RouteSink& sink) const override {
      return between(from / fly_.endpoints_, to / fly_.endpoints_, share, sink);
    }

    /// From one switch to another.
    Time between(Count source, Count target, double share, const RouteSink& sink) const {
      const Count size = fly_.size_;
      const Count here = source / size;
      const Count there = target / size;
      const Count bundle = first_global_ + (here * fly_.groups_ + there) * lanes_;
      if (source == target) return {};
      if (fly_.spines_ > 0) {
        sink.add(first_local_ + 2 * source, share);
        if (here != there) sink.add(bundle, share);
        sink.add(first_local_ + 2 * target + 1, share);
        return 2 * local_hop_ + (here != there ? global_hop_ : Time{});
      }
      const auto local = [&](Count a, Count b, double part) {
        if (a != b) sink.add(first_local_ + a * size + b % size, part);
        return a != b ? local_hop_ : Time{};
      };
      if (here == there) return local(source, target, share);
      Time slowest;
      for (Count lane = 0; lane < lanes_; ++lane) {
        const Count exit = here * size + fly_.gateway(here, there, lane);
        if (lanes_ == size && exit != source) continue;  // every switch has links of its own to that group
        const double part = lanes_ == size ? share : share / real(lanes_);
        sink.add(bundle + lane, part);
        slowest = std::max(
            slowest, local(source, exit, part) + local(there * size + fly_.gateway(there, here, lane), target, part));
      }
      return slowest + global_hop_;
    }

    const Dragonfly& fly_;
    Count lanes_;  ///< bundles between two groups: the links of one have the same switches at their ends
    Time local_hop_;
    Time global_hop_;
    Count first_local_ = 0;
    Count first_global_ = 0;
  };

  Count gateways() const { return spines_ > 0 ? spines_ : size_; }
  /// The switch of group `own` that holds a link to group `other`. A group deals its global links among its switches.
  Count gateway(Count own, Count other, Count link) const {
    return ((other - (other > own ? 1 : 0)) * global_width_ + link) % gateways();
  }

  /// Left out, the arguments follow the balanced a = 2p = 2h, with groups no larger than the endpoints need.
  void size() {
    constexpr Count kMostGroups = 4096;  // global cables are counted pair by pair
    const TopologySettings& settings = site_.settings();
    const Count radix = site_.radix;
    const std::optional<Count> group = settings.group;
    const Count down = settings.endpoints.value_or(
        std::max<Count>(1, spines_ > 0 ? std::min(spines_, radix - spines_) : (radix + 1) / 4));
    if (std::max({down, spines_, group.value_or(0)}) > radix) {
      site_.refuse(Code::SwitchRadix, text("`endpoints`, `group` and `spines` can each be at most the {} of `{}`",
                                           counted(radix, "port"), site_.switch_name()));
    }
    endpoints_ = down * site_.breakout;
    const Count switches = ceil_div(site_.ends.ports, endpoints_);
    const Count largest =
        group.value_or(std::max<Count>(1, spines_ > 0 ? radix / 2 : std::min(2 * down, 2 * (radix + 1 - down) / 3)));
    groups_ = ceil_div(switches, largest);
    size_ = group.value_or(ceil_div(switches, groups_));
    const Count inwards = spines_ > 0 ? size_ : down + size_ - 1;  // on a switch that holds global links
    const Count global =
        groups_ == 1
            ? 0
            : settings.global_links.value_or(std::max<Count>(1, std::min(spines_ > 0 ? size_ : down, radix - inwards)));
    const Count used = std::max(inwards + global, spines_ > 0 ? down + spines_ : 0);
    if (used > radix) {
      site_.refuse(
          Code::SwitchRadix,
          text("a switch needs {} ports ({} for endpoints, {} in its group and {} global), but `{}` has {}", used, down,
               spines_ > 0 ? std::max(spines_, size_) : size_ - 1, global, site_.switch_name(), radix),
          text("take {} from `endpoints`, `group` or `global_links`", used - radix));
    }
    if (groups_ - 1 > gateways() * global) {
      site_.refuse(Code::SwitchRadix,
                   text("each of {} groups must reach {} others, but has only {} x {} global links", grouped(groups_),
                        grouped(groups_ - 1), gateways(), global),
                   text("at most {} fit", counted((gateways() * global + 1) * size_ * endpoints_, "endpoint")));
    }
    if (groups_ > kMostGroups)
      site_.refuse(Code::Limit, text("a dragonfly may have at most {} groups", grouped(kMostGroups)));
    global_width_ = groups_ > 1 ? gateways() * global / (groups_ - 1) : 0;
    if (!group && spines_ == 0 && size_ > 1)
      local_width_ = std::clamp<Count>(ceil_div(2 * down, size_), 1, (radix - down - global) / (size_ - 1));
  }

  const Site& site_;
  Count spines_;
  Count endpoints_ = 0;  ///< on a switch
  Count size_ = 0;       ///< switches with endpoints in a group
  Count groups_ = 0;
  Count local_width_ = 1;
  Count global_width_ = 0;  ///< links between two groups
};

}  // namespace

std::unique_ptr<Topology> make_dragonfly(const Site& site) { return std::make_unique<Dragonfly>(site); }

}  // namespace xhs::passes
