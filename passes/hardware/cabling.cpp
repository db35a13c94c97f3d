#include "passes/hardware/cabling.h"

#include <algorithm>
#include <limits>

#include "ir/support/limits.h"
#include "ir/support/units.h"
#include "passes/hardware/totals.h"

namespace xhs::passes {
namespace {

constexpr Height kNetworkRackHeight{42};
constexpr Power kNetworkRackPower{40e3};

void tally(std::vector<std::pair<const Protocol*, Count>>& counts, const Protocol* key, Count count) {
  const auto found = std::ranges::find(counts, key, &std::pair<const Protocol*, Count>::first);
  (found != counts.end() ? *found : counts.emplace_back(key, 0)).second += count;
}

void summarise(const Places& places, const Part& owner, Count copies, bool in_node, Endpoints& ends) {
  const bool device = !owner.is_container();
  if (!in_node && (device || owner.kind <= Kind::Node)) ends.nodes_by_ports[places.size] += copies;
  if (device) {
    ends.fewest_ports = ends.devices == 0 ? places.size : std::min(ends.fewest_ports, places.size);
    ends.devices += copies;
    ends.accelerators = ends.accelerators && owner.kind == Kind::Accelerator;
  }
  for (const Slice& slice : places.slices) {
    if (slice.below != nullptr) {
      summarise(*slice.below, *slice.part, copies * slice.count, in_node || owner.kind <= Kind::Node, ends);
    } else if (slice.is_port()) {
      tally(ends.protocols, slice.protocol, copies * slice.count);
    } else {  // `ideal` selects devices
      ends.devices += copies * slice.count;
      ends.accelerators = ends.accelerators && slice.part->kind == Kind::Accelerator;
    }
  }
}

std::string role_of(std::size_t tier, std::size_t tiers) {
  constexpr const char* kRoles[] = {"leaf", "spine", "core"};
  if (tiers == 1) return "switch";
  return tier < std::size(kRoles) ? kRoles[tier] : text("level {}", tier + 1);
}

class FabricBuilder {
 public:
  FabricBuilder(const Fabric& fabric, Totals& totals) : totals_(totals), settings_(fabric.topology) {
    Endpoints ends{.ports = fabric.endpoints.size};
    summarise(fabric.endpoints, *fabric.owner, 1, false, ends);
    built_.site = std::make_unique<Site>(fabric, std::move(ends),
                                         Floor(*fabric.owner, fabric.ideal() ? Places{} : fabric.endpoints, totals));
  }

  BuiltFabric build() {
    Site& site = *built_.site;
    if (built_.ideal()) {
      site.ends.slowest = settings_.bandwidth;
      site.ends.bandwidth = site.ends.slowest * real(site.ends.devices);
    } else if (site.ends.ports > 0) {
      choose_protocol(site);
    }
    built_.topology = make_topology(site);
    const Bill& bill = built_.topology->bill();
    for (std::size_t tier = 0; tier < bill.switches.size(); ++tier) {
      built_.switches += bill.switches[tier];
      built_.purchases.push_back({built_.switch_part, bill.switches[tier], role_of(tier, bill.switches.size())});
    }
    for (const CableGroup& group : bill.cables) buy_cables(site, group, &group == bill.cables.data());
    if (!site.floor.compact() && built_.switches > 0) add_network_racks(site);
    return std::move(built_);
  }

 private:
  bool can_join(const Protocol& a, const Protocol& b) const {
    return &a == &b || std::ranges::any_of(cables_, [&](const Cable* cable) { return joins(*cable, a, b); });
  }

  /// Picks the switch's ports that the endpoints can plug into; of several kinds, the most numerous.
  void choose_protocol(Site& site) {
    Endpoints& ends = site.ends;
    built_.switch_part = settings_.switch_part;
    if (built_.switch_part != nullptr) cables_ = built_.switch_part->cables;
    if (settings_.cables) cables_ = *settings_.cables;
    site.cabled = !cables_.empty();
    std::vector<std::pair<const Protocol*, Count>> offered = ends.protocols;
    if (built_.switch_part != nullptr) {
      offered.clear();
      for (const Slice& ports : built_.switch_part->ports.slices) tally(offered, ports.protocol, ports.count);
      if (offered.empty()) site.refuse(Code::SwitchRadix, text("the switch `{}` has no ports", site.switch_name()));
    }
    for (const auto& [protocol, count] : offered) {
      const bool fits =
          std::ranges::all_of(ends.protocols, [&, p = protocol](const auto& end) { return can_join(*end.first, *p); });
      if (!fits || count <= site.radix) continue;
      trunk_ = protocol;
      site.radix = count;
    }
    if (trunk_ == nullptr) {
      const Protocol& theirs = *offered.front().first;
      const Protocol& odd =
          *std::ranges::find_if(ends.protocols, [&](const auto& end) { return !can_join(*end.first, theirs); })->first;
      site.refuse(
          Code::Protocol,
          text("ports of `{}` cannot be joined to {} of `{}`", odd.name,
               built_.switch_part != nullptr ? text("the ports of `{}`, which are", site.switch_name()) : "ports",
               theirs.name),
          text("give the endpoints a NIC that speaks `{1}`, or choose a switch that speaks `{0}`. If one cable does "
               "join the two, offer it with `protocols = [{0}, {1}]`",
               odd.name, theirs.name));
    }
    if (built_.switch_part != nullptr) {
      site.switch_latency = built_.switch_part->latency;
      const Protocol& first = *ends.protocols.front().first;
      for (const Cable* cable : cables_) {
        if (ends.protocols.size() == 1 && &first != trunk_ && joins(*cable, first, *trunk_))
          site.breakout = std::max(site.breakout, cable->breakout);
      }
    }
    if (site.breakout > limits::kBreakout)
      site.refuse(Code::Limit, text("a cable may break out into at most {} links", grouped(limits::kBreakout)));
    site.trunk = trunk_->bandwidth;
    site.trunk_latency = trunk_->latency;
    ends.slowest = site.trunk;
    for (const auto& [protocol, count] : ends.protocols) {
      ends.bandwidth += built_.port_rate(*protocol) * real(count);
      ends.slowest = std::min(ends.slowest, built_.port_rate(*protocol));
    }
  }

  struct CableOption {
    const Cable* cable;
    Count links;
    Length reach;
    double price;  ///< of one link; an unknown price comes last
  };

  /// The cables that join `protocol` to the trunk's, cheapest first.
  std::vector<CableOption> cable_options(const Site& site, const Protocol& protocol, Count breakout) const {
    constexpr double kEndless = std::numeric_limits<double>::infinity();
    std::vector<CableOption> found;
    for (const Cable* cable : cables_) {
      if (!joins(*cable, protocol, *trunk_) || cable->breakout != breakout) continue;
      const Count links = breakout * cable->links;
      found.push_back({cable, links, cable->reach.value_or(Length{kEndless}),
                       cable->cost.value_or(Money{kEndless}).value / real(links)});
    }
    if (found.empty()) {
      site.refuse(Code::Protocol, text("none of its cables joins `{}` to `{}`", protocol.name, trunk_->name),
                  text("add `{}` to a cable's `protocols`", protocol.name));
    }
    std::ranges::stable_sort(found, {}, &CableOption::price);
    return found;
  }

  void buy_cables(const Site& site, const CableGroup& group, bool endpoints) {
    Count& bought = built_.cables.emplace_back();
    std::vector<std::pair<Length, Count>> lengths = group.lengths.ascending();
    if (cables_.empty() || lengths.empty()) {  // free, like a board trace
      bought = group.lengths.links();
      return;
    }
    auto next = lengths.begin();
    // Endpoints of several protocols take their shares of the lengths in turn.
    for (auto [protocol, left] :
         endpoints ? site.ends.protocols : std::vector{std::pair(trunk_, group.lengths.links())}) {
      const std::vector<CableOption> options = cable_options(site, *protocol, endpoints ? site.breakout : 1);
      std::vector<Count> links(options.size());
      while (left > 0 && next != lengths.end()) {
        const auto option = std::ranges::find_if(
            options, [&](const CableOption& o) { return at_most(next->first.value, o.reach.value); });
        if (option == options.end()) refuse_reach(site, group, options);
        const Count taken = std::min(left, next->second);
        links[option - options.begin()] += taken;
        left -= taken;
        next->second -= taken;
        if (next->second == 0) ++next;
      }
      for (std::size_t i = 0; i < options.size(); ++i) {
        if (links[i] == 0) continue;
        const Count count = ceil_div(links[i], options[i].links);
        const Count plugs = plugs_of(*options[i].cable, links[i], endpoints, site.breakout);
        built_.purchases.push_back({options[i].cable, count, group.role, plugs});
        bought += count;
      }
    }
  }

  /// Several ports of a switch may share a module, and an endpoint's port has its own.
  static Count plugs_of(const Cable& cable, Count links, bool to_endpoints, Count breakout) {
    if (cable.ports_per_plug == 0) return 0;
    const Count switch_ports = to_endpoints ? ceil_div(links, breakout) : 2 * links;
    return ceil_div(switch_ports, cable.ports_per_plug) + (to_endpoints ? links : 0);
  }

  [[noreturn]] static void refuse_reach(const Site& site, const CableGroup& group,
                                        const std::vector<CableOption>& options) {
    const CableOption& longest = *std::ranges::max_element(options, {}, &CableOption::reach);
    const std::vector<std::pair<Length, Count>> lengths = group.lengths.ascending();
    Count beyond = 0;
    for (const auto& [length, links] : lengths) beyond += at_most(length.value, longest.reach.value) ? 0 : links;
    site.refuse(Code::CableReach,
                text("{} of its {} {} links run up to {}, but `{}`, the longest cable on offer, reaches {}",
                     grouped(beyond), grouped(group.lengths.links()), group.role, show(lengths.back().first),
                     longest.cable->name, show(longest.reach)),
                text("offer a cable that reaches {}", show(lengths.back().first)));
  }

  void add_network_racks(const Site& site) {
    const Part& part = *built_.switch_part;
    const Part* rack = site.fabric.owner->network_rack;
    double fit = real(built_.switches);
    const auto limit = [&](Code code, Measure measure, std::optional<double> otherwise) {
      const std::optional<double> most = rack != nullptr ? limit_of(*rack, measure) : otherwise;
      const double each = totals_.sum(part, measure).known;
      if (!most || each == 0) return;
      const double room = *most - (rack != nullptr ? totals_.sum(*rack, measure).known : 0);
      if (rack != nullptr && !at_most(each, room)) {
        site.refuse(code, text("one `{}` takes {}, but its network rack `{}` has room for {}", part.name,
                               show(each, dimension_of(measure)), rack->name, show(room, dimension_of(measure))));
      }
      fit = std::min(fit, std::max(1.0, tolerant_floor(room / each)));
    };
    limit(Code::RackHeight, Measure::Height, kNetworkRackHeight.value);
    limit(Code::RackPower, Measure::Power, kNetworkRackPower.value);
    limit(Code::RackWeight, Measure::Weight, std::nullopt);
    built_.network_racks = ceil_div(built_.switches, std::llround(fit));
    if (rack != nullptr) built_.purchases.push_back({rack, built_.network_racks, "network rack"});
  }

  Totals& totals_;
  const TopologySettings& settings_;
  BuiltFabric built_;
  std::vector<const Cable*> cables_;
  const Protocol* trunk_ = nullptr;
};

}  // namespace

Bandwidth BuiltFabric::port_rate(const Protocol& protocol) const {
  return switch_part != nullptr ? std::min(protocol.bandwidth, site->trunk / real(site->breakout)) : protocol.bandwidth;
}

BuiltFabric build_fabric(const Fabric& fabric, Totals& totals) { return FabricBuilder(fabric, totals).build(); }

Length link_length(const Part& owner, const Link& link, Totals& totals) {
  if (link.length) return *link.length;
  if (link.cable == nullptr) return {};
  const Floor near(owner, link.a, totals);
  const Floor far(owner, link.b, totals);
  Length longest = near.local();
  for (Count i = 0; !near.compact() && i < std::min(link.a.size, link.b.size); ++i)
    longest = std::max(longest, near.between_devices(near.spot(i), far.spot(i)));
  return longest;
}

Purchase link_cables(const Link& link) {
  const Cable* cable = link.cable;
  if (cable == nullptr) return {};
  const auto per_plug = cable->ports_per_plug;
  return {cable, ceil_div(link.a.size, cable->links), "link", per_plug == 0 ? 0 : 2 * ceil_div(link.a.size, per_plug)};
}

bool joins(const Cable& cable, const Protocol& protocol, const Protocol& other) {
  return std::ranges::count(cable.protocols, &protocol) > 0 && std::ranges::count(cable.protocols, &other) > 0;
}

}  // namespace xhs::passes
