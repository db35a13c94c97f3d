// What a replay's time went to.
#include <algorithm>
#include <map>

#include "runtime/simulator/engine.h"

namespace xhs::runtime {
namespace {

/// Largest first, without the empty ones.
Map descending(const std::map<std::string, double>& amounts, Dimension dimension) {
  std::vector<std::pair<std::string, double>> ordered(amounts.begin(), amounts.end());
  std::ranges::stable_sort(ordered, std::greater<>(), &std::pair<std::string, double>::second);
  Map record;
  for (const auto& [name, amount] : ordered) {
    if (amount > 0) record.add(name, Number{amount, dimension});
  }
  return record;
}

}  // namespace

Map critical_path(const TaskGraph& graph, const Replay& replay) {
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
  std::map<std::string, double> amounts = {{"latency", latency}};
  for (std::size_t i = 0; i < working.size(); ++i) amounts[graph.activities[i]] += working[i];
  for (std::size_t i = 0; i < flowing.size(); ++i) amounts[graph.resources[i]] += flowing[i];
  return descending(amounts, Time::kDimension);
}

Map link_utilisation(const TaskGraph& graph, const Replay& replay) {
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
  return descending(busiest, {});
}

}  // namespace xhs::runtime
