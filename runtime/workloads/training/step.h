// One training step on the event engine. The devices that a layer's collectives tie together are one worker; a pipeline
// of workers is one actor for folding; every exchange and send is a flow on the real links.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "ir/data/trace.h"
#include "runtime/simulator/engine.h"
#include "runtime/workloads/training/estimator.h"

namespace xhs::runtime {

struct Step {
  Time time;
  ByName<Time> breakdown;  ///< of the worker that computes most; it sums to `time`
  Time exposed_communication;
  ByName<Algorithm> algorithms;  ///< by axis
  std::vector<double> busy;      ///< by rank: the share of the step that it computes
  Count pipelines = 0;           ///< that were simulated, after folding
  ByName<Time> critical_path;
  ByName<double> utilisation;  ///< by fabric
  Count micro_batches = 0;     ///< that were simulated; of a long step, fewer than all
};

/// A step of very many micro-batches is extrapolated from two shorter ones, since a full pipeline repeats itself.
Step simulate_step(Estimator& estimator, const Plan& plan, bool fold = true);
/// Nothing, and no replay, if the step would take `to_beat` even with no contention.
std::optional<Step> simulate_step_if_faster(Estimator& estimator, const Plan& plan, Time to_beat, bool fold = true);
/// That of all of its micro-batches, unless they are too many to look at.
Timeline timeline_of(Estimator& estimator, const Plan& plan, const Step& step);
/// The plan's step if it had so many.
Step simulate_micro_batches(Estimator& estimator, const Plan& plan, Count micro_batches, bool fold = true);
/// The same for several numbers, which share their routes. None if `worth_it` is given, and refuses their least times.
std::vector<Step> simulate_micro_batches(Estimator& estimator, const Plan& plan, std::span<const Count> counts,
                                         bool fold, llvm::function_ref<bool(std::span<const Time>)> worth_it);
Timeline timeline_of_micro_batches(Estimator& estimator, const Plan& plan, Count micro_batches, Links links);
/// A step with its whole routes: of all micro-batches, or of fewer if they are very many.
Timeline shared_timeline_of(Estimator& estimator, const Plan& plan);

/// What a rank of each stage runs for one micro-batch, chunk by chunk, and then each stage's update.
ops::Program step_program(Estimator& estimator, const Plan& plan);

/// That program for each rank and micro-batch, in the order of the schedule.
std::shared_ptr<const Trace> trace_step(Estimator& estimator, const Plan& plan);

}  // namespace xhs::runtime
