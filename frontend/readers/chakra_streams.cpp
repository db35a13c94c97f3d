#include "frontend/readers/chakra_streams.h"

#include <algorithm>
#include <map>
#include <queue>

namespace xhs::frontend {
namespace {

/// The earliest of the nodes whose dependencies are taken, again and again. Those in a cycle are left out.
std::vector<int> in_order_of_launch(const RankTrace& rank, const StartsById& starts) {
  using Turn = std::tuple<bool, std::uint64_t, int>;
  const auto turn_of = [&](int index) {
    const TraceNode& node = rank.nodes[index];
    return Turn(node.stream >= 0, node.stream >= 0 ? starts.at(node.id) : 0, index);
  };
  std::vector<std::vector<int>> waiters(rank.nodes.size());
  std::vector<int> waiting(rank.nodes.size());
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
  for (int index = 0; index < count_of(rank.nodes); ++index) {
    for (const int before : rank.before(rank.nodes[index])) waiters[before].push_back(index);
    waiting[index] = rank.nodes[index].dependency_count;
    if (waiting[index] == 0) ready.push(turn_of(index));
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(std::get<2>(ready.top()));
    ready.pop();
    for (const int waiter : waiters[order.back()]) {
      if (--waiting[waiter] == 0) ready.push(turn_of(waiter));
    }
  }
  return order;
}

bool is_point_to_point(const TraceNode& node) {
  return node.sort == TraceNode::Sort::Send || node.sort == TraceNode::Sort::Receive;
}

}  // namespace

void order_streams(RankTrace& rank, const StartsById& starts) {
  // Sends and receives that follow each other are one grouped kernel, so they wait for what came before them all.
  struct Stream {
    std::vector<int> latest;
    std::vector<int> before_those;
  };
  std::map<int, Stream> streams;
  std::vector<std::vector<int>> added(rank.nodes.size());
  for (const int index : in_order_of_launch(rank, starts)) {
    const TraceNode& node = rank.nodes[index];
    if (node.stream < 0) continue;
    Stream& stream = streams[node.stream];
    const bool grouped =
        is_point_to_point(node) && !stream.latest.empty() && is_point_to_point(rank.nodes[stream.latest.back()]);
    if (!grouped) stream.before_those = std::exchange(stream.latest, {});
    added[index] = stream.before_those;
    stream.latest.push_back(index);
  }

  std::vector<int> dependencies;
  for (int index = 0; index < count_of(rank.nodes); ++index) {
    TraceNode& node = rank.nodes[index];
    const std::span<const int> own = rank.before(node);
    node.first_dependency = static_cast<int>(dependencies.size());
    dependencies.insert(dependencies.end(), own.begin(), own.end());
    std::ranges::copy_if(added[index], std::back_inserter(dependencies),
                         [&](int before) { return std::ranges::count(own, before) == 0; });
    node.dependency_count = static_cast<int>(dependencies.size()) - node.first_dependency;
  }
  rank.dependencies = std::move(dependencies);
}

}  // namespace xhs::frontend
