// What follows from a task graph's edges alone, without the event engine.
#pragma once

#include <span>
#include <vector>

#include "runtime/simulator/graph.h"

namespace xhs::runtime {

/// The tasks that wait for each task, in the order of the edges.
class Successors {
 public:
  explicit Successors(const TaskGraph& graph);
  std::span<const int> of(int task) const {
    return std::span(tasks_).subspan(first_[task], first_[task + 1] - first_[task]);
  }

 private:
  std::vector<int> first_;
  std::vector<int> tasks_;
};

/// By task: how many it waits for.
std::vector<int> count_inputs(const TaskGraph& graph);

/// The longest path, if every task had its links and its stream to itself. No replay ends sooner.
Time least_makespan(const TaskGraph& graph);

}  // namespace xhs::runtime
