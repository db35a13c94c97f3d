#include "runtime/simulator/folding.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace xhs::runtime {
namespace {

/// For each colour, the first index that has it.
std::vector<int> leaders(const std::vector<Hash>& colours, std::size_t& classes) {
  llvm::DenseMap<Hash, int> first;
  std::vector<int> leader;
  leader.reserve(colours.size());
  for (const Hash colour : colours)
    leader.push_back(first.try_emplace(colour >> 1, static_cast<int>(leader.size())).first->second);
  classes += first.size();
  return leader;
}

Load summed_by_link(Load load) {
  std::ranges::stable_sort(load, {}, &LinkShare::link);
  Load summed;
  for (const LinkShare& use : load) {
    if (summed.empty() || summed.back().link != use.link) summed.push_back({use.link, 0});
    summed.back().share += use.share;
  }
  return summed;
}

/// Of links that the same loads cross, one never binds if another of its fabric is strained at least as much by each.
void drop_dominated_links(std::vector<Load>& loads, const std::vector<GraphLink>& links) {
  std::vector<Hash> crossed_by(links.size());
  std::vector<std::vector<double>> strains(links.size());
  for (std::size_t load = 0; load < loads.size(); ++load) {
    for (const LinkShare& use : loads[load]) {
      crossed_by[use.link] = mix(crossed_by[use.link], load);
      strains[use.link].push_back(use.share / links[use.link].capacity);
    }
  }
  std::vector<int> order(links.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](int link) -> const auto& { return strains[link]; });
  llvm::DenseMap<Hash, llvm::SmallVector<int, 2>> kept;
  std::vector<bool> dominated(links.size());
  for (const int link : order) {
    auto& rivals = kept[mix(mix(crossed_by[link], links[link].resource), links[link].contended ? 1 : 0) >> 1];
    dominated[link] = std::ranges::any_of(
        rivals, [&](int rival) { return std::ranges::equal(strains[link], strains[rival], std::less_equal<>()); });
    if (!dominated[link]) rivals.push_back(link);
  }
  for (Load& load : loads) std::erase_if(load, [&](const LinkShare& use) { return dominated[use.link]; });
}

/// Keeps, of each load's links, those that it fills most, and those that all loads together do.
void keep_busiest_links(std::vector<Load>& loads, const std::vector<GraphLink>& links) {
  constexpr std::size_t kKept = 3;
  const auto own_use = [&](const LinkShare& use) { return use.share / links[use.link].capacity; };
  std::vector<double> crowding(links.size());  // as if every load ran at the rate that it has alone
  for (const Load& load : loads) {
    const double most = load.empty() ? 0 : own_use(std::ranges::max(load, {}, own_use));
    for (const LinkShare& use : load) crowding[use.link] += own_use(use) / most;
  }
  std::vector<bool> kept(links.size());
  for (Load load : loads) {
    const auto keep_by = [&](auto measure) {
      const auto last = load.begin() + static_cast<std::ptrdiff_t>(std::min(kKept, load.size()));
      std::ranges::partial_sort(load, last, std::greater<>(),
                                [&](const LinkShare& use) { return std::pair(measure(use), -use.link); });
      std::for_each(load.begin(), last, [&](const LinkShare& use) { kept[use.link] = true; });
    };
    keep_by(own_use);
    keep_by([&](const LinkShare& use) { return crowding[use.link]; });
  }
  for (Load& load : loads) std::erase_if(load, [&](const LinkShare& use) { return !kept[use.link]; });
}

std::vector<int> fold_in_step(const std::vector<Actor>& actors, std::vector<Load>& loads,
                              std::vector<GraphLink>& links) {
  std::vector<Hash> outlines;
  outlines.reserve(actors.size());
  for (const Actor& actor : actors) outlines.push_back(mix(actor.outline, actor.loads.size()));
  std::size_t classes = 0;
  const std::vector<int> leader = leaders(outlines, classes);
  WholeRoutes routes{std::move(loads), std::move(links)};
  gather_loads(actors, leader, routes);
  loads = std::move(routes.loads);
  links = std::move(routes.links);
  keep_busiest_links(loads, links);
  drop_slack_links(loads, links);
  return leader;
}

}  // namespace

void gather_loads(const std::vector<Actor>& actors, const std::vector<int>& leader, WholeRoutes& routes) {
  const auto contended = [&](const LinkShare& use) { return routes.links[use.link].contended; };
  for (int actor = 0; actor < count_of(actors); ++actor) {
    for (std::size_t slot = 0; leader[actor] != actor && slot < actors[actor].loads.size(); ++slot) {
      const Load own = std::exchange(routes.loads[actors[actor].loads[slot]], {});
      std::ranges::copy_if(own, std::back_inserter(routes.loads[actors[leader[actor]].loads[slot]]), contended);
    }
  }
  for (Load& load : routes.loads) load = summed_by_link(std::move(load));
}

std::vector<int> fold(const std::vector<Actor>& actors, std::vector<Load>& loads, std::vector<GraphLink>& links,
                      Count most_classes) {
  std::vector<Hash> actor_colours;
  actor_colours.reserve(actors.size());
  for (const Actor& actor : actors) actor_colours.push_back(mix(actor.program, actor.loads.size()));
  std::vector<Hash> link_colours;
  link_colours.reserve(links.size());
  for (const GraphLink& link : links)
    link_colours.push_back(mix_rounded(mix(link.resource, link.contended ? 1 : 0), link.capacity));

  std::vector<int> actor_leader;
  std::vector<int> link_leader;
  for (std::size_t before = 0, classes = 1; classes != before;) {
    before = classes;
    classes = 1;
    // A colour takes in the multiset of its neighbours' colours, as a sum, which no order changes.
    std::vector<Hash> seen_by_link(links.size());
    for (std::size_t a = 0; a < actors.size(); ++a) {
      Hash seen = 0;
      for (std::size_t slot = 0; slot < actors[a].loads.size(); ++slot) {
        const Hash role = mix(actor_colours[a], slot);
        for (const LinkShare& use : loads[actors[a].loads[slot]]) {
          const Hash tie = mix_rounded(role, use.share);
          seen_by_link[use.link] += tie;
          seen += mix(tie, link_colours[use.link]);
        }
      }
      actor_colours[a] = mix(actor_colours[a], seen);
    }
    for (std::size_t l = 0; l < links.size(); ++l) link_colours[l] = mix(link_colours[l], seen_by_link[l]);
    actor_leader = leaders(actor_colours, classes);
    if (static_cast<Count>(classes) - 1 > most_classes) return fold_in_step(actors, loads, links);
    link_leader = leaders(link_colours, classes);
  }

  // One link stands for its class, and carries what every actor of a class puts on it. A link without contention
  // limits each flow alone, so there a representative keeps its own.
  std::vector<Load> folded(loads.size());
  for (std::size_t a = 0; a < actors.size(); ++a) {
    for (std::size_t slot = 0; slot < actors[a].loads.size(); ++slot) {
      Load& into = folded[actors[actor_leader[a]].loads[slot]];
      for (const LinkShare& use : loads[actors[a].loads[slot]]) {
        if (links[use.link].contended ? link_leader[use.link] == use.link : actor_leader[a] == static_cast<int>(a))
          into.push_back(use);
      }
    }
  }
  for (Load& load : folded) load = summed_by_link(std::move(load));
  loads = std::move(folded);
  drop_slack_links(loads, links);
  drop_dominated_links(loads, links);
  return actor_leader;
}

}  // namespace xhs::runtime
