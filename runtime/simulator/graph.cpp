#include "runtime/simulator/graph.h"

#include <llvm/ADT/DenseMap.h>

#include "ir/support/hash.h"
#include "ir/support/limits.h"

namespace xhs::runtime {

int TaskGraph::add(const Task& task, std::initializer_list<int> after) {
  if (count_of(tasks) >= limits::kSimulatedTasks)
    fail(Code::Limit, {}, text("one simulation may have at most {} tasks", grouped(limits::kSimulatedTasks)));
  const auto id = static_cast<int>(tasks.size());
  tasks.push_back(task);
  for (const int before : after) wait(id, before);
  return id;
}

void drop_slack_links(std::vector<Load>& loads, std::vector<GraphLink>& links) {
  struct Profile {
    Hash pattern = 0;  ///< the loads on it, and their shares relative to the first
    double first_share = 0;
  };
  std::vector<Profile> profiles(links.size());
  for (std::size_t load = 0; load < loads.size(); ++load) {
    for (const LinkShare& use : loads[load]) {
      Profile& profile = profiles[use.link];
      if (profile.first_share == 0)
        profile = {mix(links[use.link].resource, links[use.link].contended ? 1 : 0), use.share};
      profile.pattern = mix_rounded(mix(profile.pattern, load), use.share / profile.first_share);
    }
  }
  llvm::DenseMap<Hash, int> tightest;
  const auto strain = [&](int link) { return profiles[link].first_share / links[link].capacity; };
  for (int link = 0; link < static_cast<int>(links.size()); ++link) {
    if (profiles[link].first_share == 0) continue;
    int& best = tightest.try_emplace(profiles[link].pattern >> 1, link).first->second;
    if (strain(link) > strain(best)) best = link;
  }
  std::vector<int> renumbered(links.size(), -1);
  std::vector<GraphLink> kept;
  for (int link = 0; link < static_cast<int>(links.size()); ++link) {
    if (profiles[link].first_share == 0 || tightest[profiles[link].pattern >> 1] != link) continue;
    renumbered[link] = static_cast<int>(kept.size());
    kept.push_back(links[link]);
  }
  links = std::move(kept);
  for (Load& load : loads) {
    for (LinkShare& use : load) use.link = renumbered[use.link];
    std::erase_if(load, [](const LinkShare& use) { return use.link < 0; });
  }
}

void drop_slack_links(TaskGraph& graph) {
  graph.whole = std::make_shared<const WholeRoutes>(graph.loads, graph.links);
  drop_slack_links(graph.loads, graph.links);
}

std::vector<GraphLink> links_of(const passes::Network& network, const Calibration& calibration) {
  std::vector<GraphLink> links;
  links.reserve(network.links().size());
  for (const passes::DirectedLink& link : network.links()) {
    const passes::LinkKind& kind = network.link_kinds()[link.kind];
    links.push_back({link.capacity.value * link_efficiency(kind, calibration), link.kind, kind.contended});
  }
  return links;
}

void add_links(TaskGraph& graph, const passes::Network& network, const Calibration& calibration) {
  for (const passes::LinkKind& kind : network.link_kinds()) graph.resources.push_back(kind.name);
  graph.links = links_of(network, calibration);
}

}  // namespace xhs::runtime
