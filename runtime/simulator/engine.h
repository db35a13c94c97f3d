// A task graph replayed in time, and what the time went to.
#pragma once

#include "ir/results/results.h"
#include "runtime/simulator/graph.h"

namespace xhs::runtime {

struct Replay {
  struct Span {
    double start = -1;  ///< negative for a task that never became ready
    double finish = -1;
    int blocker = -1;     ///< the task whose end let this one start
    int bottleneck = -1;  ///< for a transfer: the link that held it back last
  };
  std::vector<Span> spans;  ///< by task
  Time makespan;
  bool complete = true;  ///< false if some tasks wait for ever
};

/// The graph alone on a cluster of its own links.
Replay replay(const TaskGraph& graph);

/// A graph with its replay, for exports.
struct Timeline {
  TaskGraph graph;
  Replay replay;
};

/// The chain of tasks that decided the makespan, summed by activity or, for the flow of bytes, by the binding fabric.
ByName<Time> critical_path(const TaskGraph& graph, const Replay& replay);

/// For each fabric, the share of the makespan that its busiest link was in use.
ByName<double> link_utilisation(const TaskGraph& graph, const Replay& replay);

}  // namespace xhs::runtime
