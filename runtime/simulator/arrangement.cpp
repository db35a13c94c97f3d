#include "runtime/simulator/arrangement.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

namespace xhs::runtime {
namespace {

/// The members of a domain that are of one part.
struct Cohort {
  Group members;
  int site = 0;
  Count impaired = 0;
  double speed = 1;  ///< of the slowest
  std::pair<double, double> merit;
  double width = 0;  ///< the mean of its members' links
  std::string_view part;
  Hash make = 0;
};

/// Puts the impaired last where that keeps neighbours beside each other: anywhere on a switch, and round a ring or a
/// mesh. A torus keeps its order.
void put_impaired_last(passes::Network& network, Group& members) {
  const auto sound = [&](int device) { return !network.impaired(device); };
  if (!network.has_direct_links()) {
    std::ranges::stable_partition(members, sound);
  } else if (const auto last = std::find_if_not(members.rbegin(), members.rend(), sound);
             last != members.rend() && network.torus_axes() == 0) {
    std::rotate(members.begin(), last.base(), members.end());
  }
}

void keep_best(passes::Network& network, Group& members, Count most) {
  for (Count i = count_of(members) - 1; i >= 0 && count_of(members) > most; --i) {
    if (network.impaired(members[i])) members.erase(members.begin() + i);
  }
  members.resize(std::min(most, count_of(members)));
}

/// The place in `domain` from which the same place in `other` is hardest to reach, and of equals the last.
std::size_t worst_rail(passes::Network& network, const Group& domain, const Group& other) {
  std::size_t worst = 0;
  std::pair<double, double> highest;
  passes::Route route;
  for (std::size_t rail = 0; rail < domain.size(); ++rail) {
    network.find_route(domain[rail], other[rail], route);
    Time per_byte;
    for (const auto& [link, share] : route.links)
      per_byte = std::max(per_byte, Bytes{share} / network.links()[link].capacity);
    const std::pair hardship(per_byte.value, route.latency.value);
    if (hardship < highest) continue;
    highest = hardship;
    worst = rail;
  }
  return worst;
}

/// A faulty NIC impairs its whole server, but slows one rail. That rail is made the last of every such domain: round
/// a ring or a mesh, and on switches by an exchange of places that keeps pairs, fours and so on together.
void put_impaired_rail_last(passes::Network& network, std::vector<Group>& domains) {
  const auto faulty = std::ranges::find_if(domains, [&](const Group& domain) {
    return std::ranges::all_of(domain, [&](int device) { return network.impaired(device); });
  });
  if (faulty == domains.end() || !std::has_single_bit(faulty->size()) || network.torus_axes() > 0) return;
  const std::size_t rails = faulty->size();
  const auto other = std::ranges::find_if(
      domains, [&](const Group& domain) { return domain.size() == rails && !network.impaired(domain.front()); });
  if (other == domains.end()) return;
  std::size_t worst = rails - 1;
  Diagnostics ignored;  // domains that cannot reach each other have no rails
  attempt(ignored, [&] { worst = worst_rail(network, *faulty, *other); });
  for (Group& domain : domains) {
    if (domain.size() != rails) continue;
    const Group before = domain;
    for (std::size_t place = 0; place < rails; ++place)
      domain[place] = before[network.has_direct_links() ? (place + worst + 1) % rails : place ^ worst ^ (rails - 1)];
  }
}

std::vector<Cohort> cohorts_of(Machine& machine, const Group& devices, const Merit& merit, Count per_domain) {
  passes::Network& network = machine.network();
  std::vector<Cohort> cohorts;
  std::vector<Group> domains = domains_of(machine, devices);
  if (network.has_faults()) put_impaired_rail_last(network, domains);
  for (const Group& domain : domains) {
    std::map<const Part*, int> parts;
    const auto part_of = [&](int device) {
      return parts.try_emplace(&network.device(device), static_cast<int>(parts.size())).first->second;
    };
    for (Group& members : partition(domain, part_of)) {
      if (per_domain > 0) keep_best(network, members, per_domain);
      if (network.has_faults()) put_impaired_last(network, members);
      Cohort cohort{.site = network.site(members.front()),
                    .merit = merit(machine.unimpaired(members.front())),
                    .part = network.device(members.front()).name,
                    .make = make_of(machine, members)};
      for (const int member : members) {
        cohort.impaired += network.impaired(member) ? 1 : 0;
        cohort.speed = std::min(cohort.speed, network.speed(member));
        cohort.width += network.width(member).value / real(count_of(members));
      }
      cohort.members = std::move(members);
      cohorts.push_back(std::move(cohort));
    }
  }
  return cohorts;
}

/// A domain that faults have shrunk comes after the whole ones of every site.
void sort_cohorts(std::vector<Cohort>& cohorts, bool faults) {
  std::map<std::string_view, Count> whole_size;
  std::map<int, Count> site_size;
  for (const Cohort& cohort : cohorts) {
    whole_size[cohort.part] = std::max(whole_size[cohort.part], count_of(cohort.members));
    site_size[cohort.site] += cohort.impaired == 0 ? count_of(cohort.members) : 0;
  }
  const auto key = [&](const Cohort& cohort) {
    const Count size = count_of(cohort.members);
    const bool shrunk = faults && size < whole_size[cohort.part];
    return std::tuple(cohort.impaired > 0, -cohort.speed, -cohort.merit.first, -cohort.merit.second, cohort.part,
                      shrunk, -site_size[cohort.site], cohort.site, -size, cohort.impaired,
                      -std::round(cohort.width / 1e6));
  };
  if (!std::ranges::is_sorted(cohorts, {}, key)) std::ranges::stable_sort(cohorts, {}, key);
}

template <class Wanted>
Group members_of(const std::vector<Cohort>& cohorts, Wanted wanted) {
  Group all;
  for (const Cohort& cohort : cohorts) {
    if (wanted(cohort)) all.insert(all.end(), cohort.members.begin(), cohort.members.end());
  }
  return all;
}

std::vector<Cohort> sorted_cohorts(Machine& machine, const Group& devices, const Merit& merit, Count per_domain) {
  std::vector<Cohort> cohorts = cohorts_of(machine, devices, merit, per_domain);
  sort_cohorts(cohorts, machine.network().has_faults());
  return cohorts;
}

}  // namespace

std::vector<Group> domains_of(Machine& machine, const Group& devices) {
  return partition(devices, [&](int device) { return machine.network().domain(device); });
}

Hash make_of(Machine& machine, const Group& domain) {
  llvm::SmallVector<Hash, 4> conditions;
  for (const int member : domain) {
    if (const Hash own = machine.network().condition(member); !llvm::is_contained(conditions, own))
      conditions.push_back(own);
  }
  Hash sum = 0;
  for (const Hash condition : conditions) sum += condition;
  return sum;
}

Group arrange(Machine& machine, const Group& devices, const Merit& merit, Count per_domain) {
  return members_of(sorted_cohorts(machine, devices, merit, per_domain), [](const Cohort&) { return true; });
}

void add_choice(std::vector<Group>& choices, Group devices) {
  const auto begins = [&](const Group& known) { return std::ranges::mismatch(devices, known).in1 == devices.end(); };
  if (!devices.empty() && std::ranges::none_of(choices, begins)) choices.push_back(std::move(devices));
}

std::vector<Group> arrangements(Machine& machine, const Group& devices, const Merit& merit, Count per_domain) {
  const std::vector<Cohort> cohorts = sorted_cohorts(machine, devices, merit, per_domain);
  std::vector<Group> choices = {members_of(cohorts, [](const Cohort&) { return true; })};

  Group sound = devices;
  if (std::erase_if(sound, [&](int device) { return machine.network().impaired(device); }) > 0)
    add_choice(choices, arrange(machine, sound, merit, per_domain));

  std::set<Hash> makes;
  std::map<int, Hash> sites;
  for (const Cohort& cohort : cohorts) {
    sites[cohort.site] += mix(cohort.make, cohort.members.size());
    if (cohort.impaired == 0 && makes.insert(cohort.make).second)
      add_choice(choices, members_of(cohorts, [&](const Cohort& other) { return other.make == cohort.make; }));
  }
  std::set<Hash> seen;
  for (const Cohort& cohort : cohorts) {
    if (sites.size() > 1 && seen.insert(sites[cohort.site]).second)
      add_choice(choices, members_of(cohorts, [&](const Cohort& other) { return other.site == cohort.site; }));
  }
  return choices;
}

Group in_multiples(Machine& machine, const Group& devices, Count width) {
  Group kept;
  for (const Group& domain : domains_of(machine, devices))
    kept.insert(kept.end(), domain.begin(), domain.end() - count_of(domain) % width);
  return kept;
}

std::vector<Group> even_shares_of_sites(Machine& machine, const Group& devices) {
  std::vector<std::vector<Group>> sites;  // each as its domains
  Count most = 0;
  for (const Group& site : partition(devices, [&](int device) { return machine.network().site(device); })) {
    sites.push_back(domains_of(machine, site));
    most = std::max(most, count_of(sites.back()));
  }
  std::vector<Group> shares;
  for (const Count each : ladder(most - 1)) {
    if (sites.size() < 2 || 2 * each <= most) continue;
    Group& share = shares.emplace_back();
    for (const std::vector<Group>& domains : sites) {
      for (const Group& domain : domains | std::views::take(each))
        share.insert(share.end(), domain.begin(), domain.end());
    }
  }
  return shares;
}

std::vector<Count> ladder(Count most) {
  constexpr Count kDense = 16;
  std::vector<Count> rungs;
  for (Count rung = 1; rung <= most;) {
    rungs.push_back(rung);
    rung += rung < kDense ? 1 : static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(rung))) / 4;
  }
  return rungs;
}

}  // namespace xhs::runtime
