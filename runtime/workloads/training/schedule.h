// The order in which a pipeline stage does its work.
#pragma once

#include "runtime/workloads/training/estimator.h"

namespace xhs::runtime {

struct Slot {
  enum class Kind { Forward, Backward, WeightGradient };
  Kind kind = Kind::Forward;
  int chunk = 0;
  int micro_batch = 0;

  /// Its chunk's place among those of all stages.
  Count place(const Plan& plan, Count stage) const { return chunk * plan.pp + stage; }
};

std::vector<Slot> stage_schedule(const Plan& plan, Count micro_batches, Count stage);

/// What a slot computes of one block.
Time slot_compute(const Estimator& estimator, const Plan& plan, int device_kind, int block, Slot::Kind slot);

}  // namespace xhs::runtime
