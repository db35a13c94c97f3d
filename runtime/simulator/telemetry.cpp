// What a replay's time went to.
#include <algorithm>
#include <map>

#include "runtime/simulator/engine.h"

namespace xhs::runtime {
namespace {

/// Largest first, without the empty ones.
template <class T>
ByName<T> descending(const std::map<std::string, double>& amounts) {
  ByName<T> all;
  for (const auto& [name, amount] : amounts) {
    if (amount > 0) all.emplace_back(name, T{amount});
  }
  return largest_first(std::move(all));
}

}  // namespace

ByName<Time> critical_path(const TaskGraph& graph, const Replay& replay) {
  std::vector<double> working(graph.activities.size());
  std::vector<double> flowing(graph.resources.size());
  double latency = 0;
  int task =
      replay.spans.empty()
          ? -1
          : static_cast<int>(std::ranges::max_element(replay.spans, {}, &Replay::Span::finish) - replay.spans.begin());
  for (; task >= 0; task = replay.spans[task].blocker) {
    const Replay::Span& span = replay.spans[task];
    const Task& own = graph.tasks[task];
    (own.load < 0 ? working[own.activity] : latency) += own.duration.value;
    if (span.bottleneck >= 0)
      flowing[graph.links[span.bottleneck].resource] += span.finish - span.start - own.duration.value;
  }
  std::map<std::string, double> amounts = {{std::string(kLatency), latency}};
  for (std::size_t i = 0; i < working.size(); ++i) amounts[graph.activities[i]] += working[i];
  for (std::size_t i = 0; i < flowing.size(); ++i) amounts[graph.resources[i]] += flowing[i];
  return descending<Time>(amounts);
}

ByName<double> link_utilisation(const TaskGraph& graph, const Replay& replay) {
  std::vector<double> sent(graph.loads.size());
  for (const Task& task : graph.tasks) {
    if (task.load >= 0) sent[task.load] += task.bytes.value;
  }
  std::vector<double> carried(graph.links.size());
  for (std::size_t load = 0; load < sent.size(); ++load) {
    for (const LinkShare& use : graph.loads[load]) carried[use.link] += sent[load] * use.share;
  }
  std::map<std::string, double> busiest;
  for (std::size_t link = 0; link < carried.size() && replay.makespan.value > 0; ++link) {
    double& most = busiest[graph.resources[graph.links[link].resource]];
    most = std::max(most, carried[link] / graph.links[link].capacity / replay.makespan.value);
  }
  return descending<double>(busiest);
}

}  // namespace xhs::runtime
