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

void tally(std::vector<std::pair<Object*, Count>>& counts, Object* key, Count count) {
  const auto found = std::ranges::find(counts, key, &std::pair<Object*, Count>::first);
  (found != counts.end() ? *found : counts.emplace_back(key, 0)).second += count;
}

void summarise(const Pattern& pattern, Object& owner, Count copies, bool in_node, Endpoints& ends) {
  const bool device = !is_container(owner);
  if (!in_node && (device || owner.kind() <= Kind::Node)) ends.nodes_by_ports[pattern.size] += copies;
  if (device) {
    ends.fewest_ports = ends.devices == 0 ? pattern.size : std::min(ends.fewest_ports, pattern.size);
    ends.devices += copies;
    ends.accelerators = ends.accelerators && owner.kind() == Kind::Accelerator;
  }
  for (const Branch& branch : pattern.branches) {
    if (branch.below != nullptr) {
      summarise(*branch.below, *branch.element, copies * branch.count, in_node || owner.kind() <= Kind::Node, ends);
    } else if (branch.port) {
      tally(ends.protocols, branch.element, copies * branch.count);
    } else {  // `ideal` selects devices
      ends.devices += copies * branch.count;
      ends.accelerators = ends.accelerators && branch.element->kind() == Kind::Accelerator;
    }
  }
}

class FabricBuilder {
 public:
  FabricBuilder(const Fabric& fabric, Totals& totals) : totals_(totals), settings_(*fabric.topology) {
    const bool ideal = settings_.schema->name == "ideal";
    Endpoints ends{.ports = fabric.endpoints.size};
    summarise(fabric.endpoints, *fabric.owner, 1, false, ends);
    built_.site = std::make_unique<Site>(fabric, std::move(ends),
                                         Floor(*fabric.owner, ideal ? Pattern{} : fabric.endpoints, totals));
  }

  BuiltFabric build() {
    Site& site = *built_.site;
    if (built_.ideal()) {
      site.ends.slowest = read<Bandwidth>(settings_, "bandwidth");
      site.ends.bandwidth = site.ends.slowest * real(site.ends.devices);
    } else if (site.ends.ports > 0) {
      choose_protocol(site);
    }
    built_.topology = make_topology(site);
    const Bill& bill = built_.topology->bill();
    for (std::size_t tier = 0; tier < bill.switches.size(); ++tier) {
      built_.switches += bill.switches[tier];
      built_.purchases.push_back({built_.switch_part, bill.switches[tier],
                                  bill.switches.size() == 1 ? "switch"
                                  : tier == 0               ? "leaf"
                                  : tier == 1               ? "spine"
                                  : tier == 2               ? "core"
                                                            : text("level {}", tier + 1)});
    }
    for (const CableGroup& group : bill.cables) buy_cables(site, group, &group == bill.cables.data());
    if (!site.floor.compact() && built_.switches > 0) add_network_racks(site);
    return std::move(built_);
  }

 private:
  bool can_join(const Object& a, const Object& b) const {
    return &a == &b || std::ranges::any_of(cables_, [&](Object* cable) { return joins(*cable, a, b); });
  }

  /// Picks the switch's ports that the endpoints can plug into; of several kinds, the most numerous.
  void choose_protocol(Site& site) {
    Endpoints& ends = site.ends;
    built_.switch_part = settings_.schema->find("switch") != nullptr ? read<Object*>(settings_, "switch") : nullptr;
    const bool own_cables = read_optional<Value>(settings_, "cables").has_value() || built_.switch_part == nullptr;
    cables_ = read_list<Object*>(own_cables ? settings_ : *built_.switch_part, "cables");
    site.cabled = !cables_.empty();
    std::vector<std::pair<Object*, Count>> offered = ends.protocols;
    if (built_.switch_part != nullptr) {
      offered.clear();
      for (const Branch& ports : totals_.design().contents(*built_.switch_part).ports.branches)
        tally(offered, ports.element, ports.count);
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
      Object& theirs = *offered.front().first;
      Object& odd =
          *std::ranges::find_if(ends.protocols, [&](const auto& end) { return !can_join(*end.first, theirs); })->first;
      site.refuse(
          Code::Protocol,
          text("ports of `{}` cannot be joined to {} of `{}`", odd.name(),
               built_.switch_part != nullptr ? text("the ports of `{}`, which are", site.switch_name()) : "ports",
               theirs.name()),
          text("give the endpoints a NIC that speaks `{1}`, or choose a switch that speaks `{0}`. If one cable does "
               "join the two, offer it with `protocols = [{0}, {1}]`",
               odd.name(), theirs.name()));
    }
    if (built_.switch_part != nullptr) {
      site.switch_latency = read<Time>(*built_.switch_part, "latency");
      Object& first = *ends.protocols.front().first;
      for (Object* cable : cables_) {
        if (ends.protocols.size() == 1 && &first != trunk_ && joins(*cable, first, *trunk_))
          site.breakout = std::max(site.breakout, read<Count>(*cable, "breakout"));
      }
    }
    if (site.breakout > limits::kBreakout)
      site.refuse(Code::Limit, text("a cable may break out into at most {} links", grouped(limits::kBreakout)));
    site.trunk = read<Bandwidth>(*trunk_, "bandwidth");
    site.trunk_latency = read<Time>(*trunk_, "latency");
    ends.slowest = site.trunk;
    for (const auto& [protocol, count] : ends.protocols) {
      ends.bandwidth += built_.port_rate(*protocol) * real(count);
      ends.slowest = std::min(ends.slowest, built_.port_rate(*protocol));
    }
  }

  struct CableOption {
    Object* cable;
    Count links;
    Length reach;
    double price;  ///< of one link; an unknown price comes last
  };

  /// The cables that join `protocol` to the trunk's, cheapest first.
  std::vector<CableOption> cable_options(const Site& site, Object& protocol, Count breakout) const {
    constexpr double kEndless = std::numeric_limits<double>::infinity();
    std::vector<CableOption> found;
    for (Object* cable : cables_) {
      if (!joins(*cable, protocol, *trunk_) || read<Count>(*cable, "breakout") != breakout) continue;
      const Count links = breakout * read<Count>(*cable, "links");
      found.push_back({cable, links, read_optional<Length>(*cable, "reach").value_or(Length{kEndless}),
                       read_optional<Money>(*cable, "cost").value_or(Money{kEndless}).value / real(links)});
    }
    if (found.empty()) {
      site.refuse(Code::Protocol, text("none of its cables joins `{}` to `{}`", protocol.name(), trunk_->name()),
                  text("add `{}` to a cable's `protocols`", protocol.name()));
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
        const auto per_plug = read<Count>(*options[i].cable, "ports_per_plug");
        const Count at_switches =
            per_plug == 0 ? 0
                          : ceil_div(ceil_div(links[i], endpoints ? site.breakout : 1) * (endpoints ? 1 : 2), per_plug);
        built_.purchases.push_back(
            {options[i].cable, count, group.role, at_switches + (per_plug > 0 && endpoints ? links[i] : 0)});
        bought += count;
      }
    }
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
                     longest.cable->name(), show(longest.reach)),
                text("offer a cable that reaches {}", show(lengths.back().first)));
  }

  void add_network_racks(const Site& site) {
    Object& part = *built_.switch_part;
    Object* rack = read<Object*>(*site.fabric.owner, "network_rack");
    double fit = real(built_.switches);
    const auto limit = [&](Code code, std::string_view field, std::optional<double> otherwise, Measure measure) {
      const std::optional<double> most = rack != nullptr ? read_optional<double>(*rack, field) : otherwise;
      const double each = totals_.sum(part, measure).known;
      if (!most || each == 0) return;
      const double room = *most - (rack != nullptr ? totals_.sum(*rack, measure).known : 0);
      if (rack != nullptr && !at_most(each, room)) {
        site.refuse(code, text("one `{}` takes {}, but its network rack `{}` has room for {}", part.name(),
                               show(each, dimension_of(measure)), rack->name(), show(room, dimension_of(measure))));
      }
      fit = std::min(fit, std::max(1.0, tolerant_floor(room / each)));
    };
    limit(Code::RackHeight, "max_height", kNetworkRackHeight.value, Measure::Height);
    limit(Code::RackPower, "max_power", kNetworkRackPower.value, Measure::Power);
    limit(Code::RackWeight, "max_weight", std::nullopt, Measure::Weight);
    built_.network_racks = ceil_div(built_.switches, std::llround(fit));
    if (rack != nullptr) built_.purchases.push_back({rack, built_.network_racks, "network rack"});
  }

  Totals& totals_;
  Object& settings_;
  BuiltFabric built_;
  std::vector<Object*> cables_;
  Object* trunk_ = nullptr;
};

}  // namespace

Bandwidth BuiltFabric::port_rate(Object& protocol) const {
  const auto own = read<Bandwidth>(protocol, "bandwidth");
  return switch_part != nullptr ? std::min(own, site->trunk / real(site->breakout)) : own;
}

BuiltFabric build_fabric(const Fabric& fabric, Totals& totals) { return FabricBuilder(fabric, totals).build(); }

Length link_length(Object& owner, const Link& link, Totals& totals) {
  if (const std::optional<Length> written = read_optional<Length>(*link.settings, "length")) return *written;
  if (read<Object*>(*link.settings, "cable") == nullptr) return {};
  const Floor near(owner, link.a, totals);
  const Floor far(owner, link.b, totals);
  Length longest = near.local();
  for (Count i = 0; !near.compact() && i < std::min(link.a.size, link.b.size); ++i)
    longest = std::max(longest, near.between_devices(near.spot(i), far.spot(i)));
  return longest;
}

Purchase link_cables(const Link& link) {
  Object* cable = read<Object*>(*link.settings, "cable");
  if (cable == nullptr) return {};
  const auto per_plug = read<Count>(*cable, "ports_per_plug");
  return {cable, ceil_div(link.a.size, read<Count>(*cable, "links")), "link",
          per_plug == 0 ? 0 : 2 * ceil_div(link.a.size, per_plug)};
}

bool joins(Object& cable, const Object& protocol, const Object& other) {
  const std::vector<Object*> listed = read_list<Object*>(cable, "protocols");
  return std::ranges::count(listed, &protocol) > 0 && std::ranges::count(listed, &other) > 0;
}

}  // namespace xhs::passes
