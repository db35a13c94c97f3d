#include "tools/emit/wires.h"

#include <llvm/ADT/IntEqClasses.h>

#include <algorithm>

#include "ir/support/divisors.h"
#include "ir/support/limits.h"
#include "passes/hardware/routing/numbering.h"

namespace xhs::tools {
namespace {

using passes::Attachment;
using passes::BuiltFabric;

struct Port {
  WireEnd end;
  Count position = 0;
};

/// For an `ideal` fabric, its devices.
std::vector<Port> ports_of(const Places& places, const Part& owner, passes::Totals& totals) {
  std::vector<Port> ports;
  passes::Numbering(totals).expand(places, owner, 0, [&](const passes::Selected& run) {
    if (!run.leaf->is_port()) return ports.push_back({{run.device}});
    for (Count i = 0; i < run.leaf->count; ++i)
      ports.push_back(
          {{run.device, false, run.leaf->name, run.leaf->first + i, -1, run.leaf->protocol}, run.position + i});
  });
  return ports;
}

/// As cables are bought.
Length in_half_metres(Length length) { return Length{tolerant_ceil(2 * length.value) / 2}; }

class FabricExpander {
 public:
  FabricExpander(const Fabric& fabric, passes::Totals& totals)
      : built_(totals.built(fabric)), site_(*built_.site), ports_(ports_of(fabric.endpoints, *fabric.owner, totals)) {}

  FabricWires expand() {
    if (ports_.empty()) return {};
    if (built_.ideal()) return star();
    attach();
    links_ = built_.topology->expand(attachments_).links;
    for (auto& [a, b] : links_) {
      if (a > b) std::swap(a, b);
    }
    std::ranges::stable_partition(links_, [&](const auto& link) { return link.first < count_of(attachments_); });
    if (built_.switch_part != nullptr) place_switches();
    for (const auto& [a, b] : links_) add_wire(a, b);
    return std::move(expanded_);
  }

 private:
  /// The fabric's ports that lie beneath a switch.
  struct Span {
    Count first = std::numeric_limits<Count>::max();
    Count end = 0;
    void cover(const Span& more) { *this = {std::min(first, more.first), std::max(end, more.end)}; }
  };

  FabricWires star() {
    expanded_.switches.resize(1);
    for (const Port& device : ports_)
      expanded_.wires.push_back({device.end, {0, true}, site_.settings().bandwidth, site_.settings().latency / 2});
    return std::move(expanded_);
  }

  void attach() {
    for (Count i = 0; i < count_of(ports_); ++i) {
      const auto device = static_cast<int>(ports_[i].end.number);
      if (built_.topology->attaches_ports() || attachments_.empty() || attachments_.back().device != device) {
        attachments_.push_back({device, 0, ports_[i].position});
        next_port_.push_back(i);
      }
      ++attachments_.back().ports;
    }
  }

  Count switch_at(Count vertex) const { return vertex - count_of(attachments_); }
  bool is_kind(TopologyKind kind) const { return site_.settings().kind == kind; }

  /// The switches of a dragonfly's group that have endpoints.
  Count group_size() const {
    const passes::Bill& bill = built_.topology->bill();
    if (site_.settings().group) return *site_.settings().group;
    if (site_.settings().spines) return bill.switches[0] * *site_.settings().spines / bill.switches[1];
    for (const Count size : divisors(bill.switches[0])) {
      const auto local = std::ranges::count_if(links_, [&](const auto& link) {
        return switch_at(link.first) >= 0 && switch_at(link.first) / size == switch_at(link.second) / size;
      });
      if (local == bill.cables[1].lengths.links()) return size;
    }
    return bill.switches[0];
  }

  void assign_tiers() {
    std::vector<FabricSwitch>& switches = expanded_.switches;
    const std::vector<Count>& by_tier = built_.topology->bill().switches;
    switches.resize(built_.switches);
    if (is_kind(TopologyKind::FatTree) || is_kind(TopologyKind::RailOnly)) {
      // Each plane lists its own levels, and their links from the bottom up.
      for (const auto& [a, b] : links_) {
        if (switch_at(a) >= 0) switches[switch_at(b)].tier = switches[switch_at(a)].tier + 1;
      }
    } else {
      for (Count i = by_tier[0]; i < built_.switches; ++i) switches[i].tier = 1;
    }
    std::vector<Count> numbered(by_tier.size());
    for (FabricSwitch& each : switches) each.index = numbered[each.tier]++;
  }

  /// Switches that are joined stand together, amid all that lies beneath them. A dragonfly's leaves move there too.
  void gather(llvm::IntEqClasses joined, Count tier, bool leaves_too) {
    joined.compress();
    std::vector<Span> whole(joined.getNumClasses());
    for (Count i = 0; i < built_.switches; ++i) whole[joined[i]].cover(spans_[i]);
    for (Count i = 0; i < built_.switches; ++i) {
      FabricSwitch& each = expanded_.switches[i];
      if (each.tier == tier || leaves_too) spans_[i] = whole[joined[i]];
      if (each.tier == 0 && (leaves_too || tier + 1 < count_of(built_.topology->bill().switches)))
        each.groups.push_back(joined[i]);
    }
  }

  void place_switches() {
    assign_tiers();
    spans_.resize(built_.switches);
    used_ports_.resize(built_.switches);
    for (const auto& [a, b] : links_) {
      if (switch_at(a) < 0) spans_[switch_at(b)].cover({next_port_[a], next_port_[a] + attachments_[a].ports});
    }
    llvm::IntEqClasses joined(built_.switches);
    if (is_kind(TopologyKind::Dragonfly)) {
      const Count size = group_size();
      for (Count i = 0; i < built_.switches; ++i) {
        const FabricSwitch& each = expanded_.switches[i];
        group_of_.push_back(each.index / (each.tier == 0 ? size : *site_.settings().spines));
        joined.join(i, group_of_.back() * size);
      }
      return gather(joined, 1, true);
    }
    for (Count tier = 1; tier < count_of(built_.topology->bill().switches); ++tier) {
      for (const auto& [a, b] : links_) {
        if (switch_at(a) >= 0 && expanded_.switches[switch_at(b)].tier == tier) joined.join(switch_at(a), switch_at(b));
      }
      gather(joined, tier, false);
    }
  }

  /// The switch's ports that the fabric uses: of several kinds, the most numerous that the trunk's rate fits.
  const Slice& switch_ports() const {
    const std::vector<Slice>& lists = built_.switch_part->ports.slices;
    return *std::ranges::max_element(
        lists, {}, [&](const Slice& list) { return std::pair(list.protocol->bandwidth == site_.trunk, list.count); });
  }

  passes::Spot spot_of(Count vertex) const {
    if (switch_at(vertex) < 0) return site_.floor.spot(next_port_[vertex]);
    const Span& span = spans_[switch_at(vertex)];
    return span.end > 0 ? site_.floor.middle(span.first, span.end) : site_.floor.spot(count_of(ports_) - 1);
  }

  /// Takes the vertex's next free port. Endpoints come first, so only their last splitter can be partly used.
  WireEnd plug(Count vertex, Count branches) {
    if (switch_at(vertex) < 0) return ports_[next_port_[vertex]++].end;
    Count& used = used_ports_[switch_at(vertex)];  // in branches
    if (branches == 1) used = ceil_div(used, site_.breakout) * site_.breakout;
    const Slice& list = switch_ports();
    const WireEnd end{switch_at(vertex), true, list.name, used / site_.breakout, branches > 1 ? used % branches : -1,
                      list.protocol};
    used += site_.breakout / branches;
    return end;
  }

  /// The cheapest of those bought for this role that reaches; they are listed in that order.
  const Cable* cable_for(const Wire& wire, std::size_t group) const {
    const Cable* found = nullptr;
    for (const passes::Purchase& purchase : built_.purchases) {
      if (purchase.item->kind != Kind::Cable || purchase.role != built_.topology->bill().cables[group].role) continue;
      const auto* cable = static_cast<const Cable*>(purchase.item);
      if (!passes::joins(*cable, *wire.a.protocol, *wire.b.protocol)) continue;
      found = cable;
      if (!cable->reach || at_most(wire.length, *cable->reach)) break;
    }
    return found;
  }

  void add_wire(Count a, Count b) {
    const bool trunk = switch_at(a) >= 0;
    const bool direct = switch_at(b) < 0;
    const bool local = trunk && !group_of_.empty() && group_of_[switch_at(a)] == group_of_[switch_at(b)];
    const Length length = local    ? site_.floor.local()
                          : direct ? site_.floor.between_devices(spot_of(a), spot_of(b))
                                   : site_.floor.to_switch(spot_of(a), spot_of(b));
    Wire wire{.a = plug(a, 1), .b = plug(b, trunk ? 1 : site_.breakout), .length = in_half_metres(length)};
    wire.bandwidth = trunk ? site_.trunk : built_.port_rate(*wire.a.protocol);
    wire.latency = wire.a.protocol->latency;
    const Count group = !trunk              ? 0
                        : group_of_.empty() ? std::max<Count>(1, expanded_.switches[switch_at(b)].tier)
                        : local             ? 1
                                            : 2;
    wire.cable = cable_for(wire, group);
    expanded_.wires.push_back(wire);
  }

  const BuiltFabric& built_;
  const passes::Site& site_;
  std::vector<Port> ports_;
  std::vector<Attachment> attachments_;
  std::vector<Count> next_port_;  ///< by attachment
  std::vector<std::pair<Count, Count>> links_;
  // By switch.
  std::vector<Span> spans_;
  std::vector<Count> used_ports_;
  std::vector<Count> group_of_;  ///< in a dragonfly
  FabricWires expanded_;
};

}  // namespace

FabricWires wires_of(const Fabric& fabric, passes::Totals& totals) { return FabricExpander(fabric, totals).expand(); }

std::vector<Wire> wires_of(const Part& owner, const Link& link, passes::Totals& totals) {
  const std::vector<Port> a = ports_of(link.a, owner, totals);
  const std::vector<Port> b = ports_of(link.b, owner, totals);
  if (a.empty()) return {};
  const passes::Floor near(owner, link.a, totals);
  const passes::Floor far(owner, link.b, totals);
  const Time flight = passes::flight_time(passes::link_length(owner, link, totals));
  std::vector<Wire> wires;
  for (Count i = 0; i < count_of(a); ++i) {
    const Protocol& own = *a[i].end.protocol;
    const Protocol& other = *b[i].end.protocol;
    wires.push_back(
        {a[i].end, b[i].end, std::min({own.bandwidth, other.bandwidth, link.bandwidth.value_or(own.bandwidth)}),
         link.latency.value_or(std::max(own.latency, other.latency) + flight),
         link.length.value_or(in_half_metres(near.between_devices(near.spot(i), far.spot(i)))), link.cable});
  }
  return wires;
}

std::vector<PartStep> steps_to(const Part& container, Count device, passes::Totals& totals) {
  std::vector<PartStep> steps;
  for (const Part* holder = &container; holder->is_container(); holder = steps.back().slice->part) {
    for (const Slice& slice : holder->parts.slices) {
      const Count each = totals.census(*slice.part).devices;
      if (device < slice.count * each) {
        steps.push_back({&slice, device / each});
        device %= each;
        break;
      }
      device -= slice.count * each;
    }
  }
  return steps;
}

void need_listable(passes::BuiltSystem system) {
  constexpr Count kMostWires = 10'000'000;
  Count wires = system.totals.network_census(system.root).cables;
  for (const Occurrence& each : occurrences(system.root)) {
    for (const Link& link : each.part->links) wires = std::max(wires, link.a.size);
    for (const Fabric& fabric : each.part->fabrics) wires = std::max(wires, fabric.endpoints.size);
  }
  if (wires > kMostWires || system.totals.census(system.root).devices > limits::kSimulatedDevices)
    throw Failure(fault_in(system.root, Code::Limit,
                           text("at most {} links and {} devices can be listed one by one", grouped(kMostWires),
                                grouped(limits::kSimulatedDevices))));
}

}  // namespace xhs::tools
