#include "runtime/simulator/precedence.h"

#include <algorithm>
#include <numeric>

namespace xhs::runtime {

/// A counting sort of the edges. The offsets begin two places to the right, and filling moves them home.
Successors::Successors(const TaskGraph& graph) : first_(graph.tasks.size() + 2), tasks_(graph.edges.size()) {
  for (const auto& [before, after] : graph.edges) ++first_[before + 2];
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  for (const auto& [before, after] : graph.edges) tasks_[first_[before + 1]++] = after;
}

std::vector<int> count_inputs(const TaskGraph& graph) {
  std::vector<int> inputs(graph.tasks.size());
  for (const auto& [before, after] : graph.edges) ++inputs[after];
  return inputs;
}

Time least_makespan(const TaskGraph& graph) {
  std::vector<double> seconds_per_byte;  // by load, on its busiest link
  for (const Load& load : graph.loads) {
    double& slowest = seconds_per_byte.emplace_back();
    for (const LinkShare& use : load) slowest = std::max(slowest, use.share / graph.links[use.link].capacity);
  }
  const Successors successors(graph);
  std::vector<int> waiting = count_inputs(graph);
  std::vector<int> ready;
  for (int task = 0; task < count_of(waiting); ++task) {
    if (waiting[task] == 0) ready.push_back(task);
  }
  std::vector<Time> starts(graph.tasks.size());
  Time makespan;
  while (!ready.empty()) {
    const int task = ready.back();
    ready.pop_back();
    const Task& own = graph.tasks[task];
    const Time flowing{own.load < 0 ? 0 : own.bytes.value * seconds_per_byte[own.load]};
    const Time finish = starts[task] + own.duration + flowing;
    makespan = std::max(makespan, finish);
    for (const int next : successors.of(task)) {
      starts[next] = std::max(starts[next], finish);
      if (--waiting[next] == 0) ready.push_back(next);
    }
  }
  return makespan;
}

}  // namespace xhs::runtime
