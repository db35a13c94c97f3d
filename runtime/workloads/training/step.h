// One training step on the event engine. The devices that a layer's collectives tie together are one worker; a pipeline
// of workers is one actor for folding; every exchange and send is a flow on the real links.
#pragma once

#include "ir/data/trace.h"
#include "runtime/simulator/engine.h"
#include "runtime/workloads/training/estimator.h"

namespace xhs::runtime {

struct Step {
  Time time;
  Map breakdown;  ///< of the worker that computes most; it sums to `time`
  Time exposed_communication;
  Map algorithms;            ///< by axis
  std::vector<double> busy;  ///< by rank: the share of the step that it computes
  Count pipelines = 0;       ///< that were simulated, after folding
  Timeline timeline;
};

Step simulate_step(Estimator& estimator, const Plan& plan, bool fold = true);

/// The same step as a program for each rank, with every layer's collectives.
std::shared_ptr<const Trace> trace_step(Estimator& estimator, const Plan& plan);

}  // namespace xhs::runtime
