// A trace on the event engine. Each rank has a compute, a host and a copy stream; a communicator runs its collectives
// in order; sends leave at once; and all transfers share the links.
#pragma once

#include "ir/data/trace.h"
#include "runtime/cost/collective.h"
#include "runtime/simulator/engine.h"
#include "runtime/simulator/machine.h"

namespace xhs::runtime {

struct TraceSettings {
  std::optional<TraceTiming> timing;  ///< left out, a node's duration where it has one
  Dtype dtype = Dtype::Bf16;
  Algorithm algorithm = Algorithm::Fastest;
  bool labelled = false;  ///< tasks carry their nodes' names, for a timeline
};

struct TraceReplay {
  Timeline timeline;
  std::vector<Time> computing;    ///< by rank
  std::vector<Bytes> high_water;  ///< by rank: the most that operations in progress held at once
  ByName<Algorithm> algorithms;
  std::vector<std::string> quirks;
};

/// Rank r runs on the machine's r-th processor. Throws a Failure that names the rank and the node.
TraceReplay replay_trace(const Trace& trace, Machine& machine, const TraceSettings& settings);

}  // namespace xhs::runtime
