// A schedule on the event engine.
#pragma once

#include "runtime/mapper/timetable.h"
#include "runtime/simulator/engine.h"

namespace xhs::runtime::mapper {

struct Execution {
  std::vector<int> devices;  ///< by task
  std::vector<int> nodes;    ///< by task: its place in the timeline
  Timeline timeline;
  Count transfers = 0;
  double bytes_sent = 0;
  double peak_memory = 0;
  double fullness = 0;  ///< of the fullest device
  int fullest = 0;

  const Replay::Span& span(int task) const { return timeline.replay.spans[nodes[task]]; }
  double makespan() const { return timeline.replay.makespan.value; }
  bool fits() const { return at_most(fullness, 1); }
};

struct ReplayPolicy {
  /// A device keeps to the schedule's order. Otherwise it takes the first of its tasks that is ready.
  bool strict = false;
  /// A task sends to the next device first, and so on round, as an all-to-all must. Otherwise what is needed first goes
  /// first.
  bool staggered = false;
};

/// Outputs are sent as soon as they are made, unless their receivers would run out of memory.
Execution execute(const Problem& problem, const Schedule& schedule, ReplayPolicy policy);

}  // namespace xhs::runtime::mapper
