// The order in which a pipeline stage does its work.
#pragma once

#include "runtime/workloads/training/estimator.h"

namespace xhs::runtime {

struct Slot {
  enum class Sort { Forward, Backward, WeightGradient };
  Sort sort = Sort::Forward;
  int chunk = 0;
  int micro_batch = 0;
};

std::vector<Slot> stage_schedule(const Plan& plan, Count micro_batches, Count stage);

/// The layers of one of a stage's chunks.
Count chunk_layers(const Plan& plan, Count stage, Count layers, Count chunk);

/// For each stage, the run that it is in.
std::vector<StageRun> each_stage(std::span<const StageRun> runs);

/// What a slot computes on a stage with so many layers.
Time slot_compute(const Plan& plan, const TimedLayer& layer, Count stage, Count layers, const Slot& slot);

}  // namespace xhs::runtime
