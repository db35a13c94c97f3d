#include "runtime/simulator/rival_links.h"

#include <algorithm>

#include "passes/hardware/cabling.h"

namespace xhs::runtime {
namespace {

struct Offer {
  const Part* owner;
  Location at;
  Bandwidth width;  ///< for each device
  Time latency;
  bool fabric;
};

/// The devices that hold the ports; 0 unless all are of the kind.
Count holders(const Places& ports, const Part& owner, Kind kind) {
  bool all = true;
  Count count = 0;
  for_each_leaf(ports, owner, [&](const Slice&, const Part& holder, Count copies) {
    all &= holder.kind == kind;
    count += copies;
  });
  return all ? count : 0;
}

/// A node's wires to its hosts, NICs and switches only lead to the other statements, and are left out. But a switch
/// that gives the accelerators more than another of the node's statements does is a fabric, wired by hand.
std::vector<Offer> offers_in(passes::BuiltSystem system) {
  std::vector<Offer> offers;
  for (const Occurrence& occurrence : occurrences(system.root)) {
    const Part& owner = *occurrence.part;
    const auto first_own = static_cast<std::ptrdiff_t>(offers.size());
    std::vector<Offer> switches;
    for (const Fabric& fabric : owner.fabrics) {
      const passes::Endpoints& ends = system.totals.built(fabric).site->ends;
      if (ends.devices < 2) continue;
      const Time latency = fabric.ideal() ? fabric.topology.latency : ends.protocols.front().first->latency;
      offers.push_back({&owner, fabric.at, ends.bandwidth / real(ends.devices), latency, true});
    }
    for (const Link& link : owner.links) {
      if (link.a.size == 0) continue;
      const Protocol& protocol = *protocol_runs(link.a).front().first;
      const Bandwidth wire = link.bandwidth.value_or(protocol.bandwidth);
      const auto at_ends = [&](Kind kind) {
        return std::minmax({holders(link.a, owner, kind), holders(link.b, owner, kind)});
      };
      const auto [at_both, accelerators] = at_ends(Kind::Accelerator);
      if (owner.kind > Kind::Node || at_both > 0) {
        offers.push_back({&owner, link.at, wire, protocol.latency, false});
      } else if (accelerators > 0 && at_ends(Kind::Switch).second > 0) {
        switches.push_back({&owner, link.at, wire * ratio(link.a.size, accelerators), protocol.latency, true});
      }
    }
    std::erase_if(switches, [&](const Offer& wired) {
      return std::none_of(offers.begin() + first_own, offers.end(),
                          [&](const Offer& other) { return other.width < wired.width; });
    });
    offers.insert(offers.end(), switches.begin(), switches.end());
  }
  return offers;
}

bool holds(const Part& outer, const Part& inner) {
  return std::ranges::count(occurrences(outer), &inner, &Occurrence::part) > 0;
}

/// In a plain hierarchy each fabric is wider than those around it and not much slower, so it rightly carries all that
/// it can.
bool are_rivals(const Offer& inner, const Offer& outer) {
  constexpr Time kNoticeable{1e-6};
  if (inner.at == outer.at || inner.owner->kind > outer.owner->kind) return false;
  if (!inner.fabric && !outer.fabric && outer.owner->kind <= Kind::Node) return false;  // a mesh, wire by wire
  const bool plain = inner.owner != outer.owner && outer.fabric && inner.width >= outer.width &&
                     inner.latency <= outer.latency + kNoticeable;
  return !plain && holds(*outer.owner, *inner.owner);
}

struct Probe {
  Time latency;
  double seconds_per_byte = 0;
};

/// Some processors send to others at a few distances, first each pair alone and then all at once.
std::vector<Probe> probe(Machine& machine) {
  constexpr Count kSenders = 64;
  const std::vector<int>& devices = machine.processors();
  const Count count = count_of(devices);
  std::vector<Probe> probes;
  const auto measure = [&] {
    const Traffic traffic = machine.builder().finish();
    probes.push_back({traffic.longest, std::ranges::max(traffic.seconds_per_byte)});
  };
  // Half of the senders are neighbours, who share links, and the others lie all over the machine.
  std::vector<Count> senders;
  for (Count i = 0; i < std::min(count, kSenders); ++i) senders.insert(senders.end(), {i, i * count / kSenders});
  std::ranges::sort(senders);
  senders.erase(std::ranges::unique(senders).begin(), senders.end());
  for (Count distance = 1; distance < count; distance = std::max(distance + 1, distance * 3 / 2)) {
    for (const bool alone : {true, false}) {
      for (const Count sender : senders) {
        machine.builder().send(devices[sender], devices[(sender + distance) % count], 1);
        if (alone) measure();
      }
    }
    measure();
  }
  return probes;
}

bool is_ever_better(const std::vector<Probe>& without, const std::vector<Probe>& with) {
  constexpr double kClearly = 1.01;
  for (std::size_t i = 0; i < with.size(); ++i) {
    if (kClearly * without[i].latency < with[i].latency) return true;
    if (kClearly * without[i].seconds_per_byte < with[i].seconds_per_byte) return true;
  }
  return false;
}

std::vector<Location> rivals_in(passes::BuiltSystem system) {
  const std::vector<Offer> offers = offers_in(system);
  std::vector<Location> rivals;
  for (const Offer& inner : offers) {
    for (const Offer& outer : offers) {
      if (!are_rivals(inner, outer)) continue;
      for (const Location at : {inner.at, outer.at}) {
        if (std::ranges::count(rivals, at) == 0) rivals.push_back(at);
      }
    }
  }
  return rivals;
}

}  // namespace

std::vector<passes::LastResorts> rival_links(passes::BuiltSystem system, const Workload& workload, const Boost& boost) {
  constexpr std::size_t kMostSets = 8;
  const std::vector<Location> rivals = rivals_in(system);
  if (rivals.empty()) return {};
  const auto probe_without = [&](const passes::LastResorts& avoided) {
    Machine machine(system, workload, boost, false, avoided);
    return probe(machine);
  };
  try {
    std::vector<passes::LastResorts> sets = {{}};
    std::vector<std::vector<Probe>> probes = {probe_without({})};
    // With one rival out of the way, the next may draw the same traffic.
    for (std::size_t next = 0; next < sets.size() && sets.size() < kMostSets; ++next) {
      for (const Location rival : rivals) {
        passes::LastResorts set = sets[next];
        if (std::ranges::count(set, rival) > 0) continue;
        set.push_back(rival);
        std::vector<Probe> own = probe_without(set);
        const auto to_beat = std::span(probes).first(next == 0 ? 1 : probes.size());
        if (!std::ranges::all_of(to_beat, [&](const auto& other) { return is_ever_better(own, other); })) continue;
        sets.push_back(std::move(set));
        probes.push_back(std::move(own));
      }
    }
    return {sets.begin() + 1, sets.end()};
  } catch (const Failure&) {
    return {};  // the workload's own run says what is wrong, if it matters there
  }
}

}  // namespace xhs::runtime
