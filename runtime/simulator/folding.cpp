#include "runtime/simulator/folding.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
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

std::vector<int> fold(const std::vector<Actor>& actors, std::vector<Load>& loads, std::vector<GraphLink>& links) {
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
  return actor_leader;
}

}  // namespace xhs::runtime
