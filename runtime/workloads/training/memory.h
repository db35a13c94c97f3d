// What one device holds at the peak of a training step.
#pragma once

#include <span>

#include "ir/results/results.h"
#include "passes/parallel/liveness.h"
#include "runtime/workloads/training/job.h"

namespace xhs::runtime {

/// What one block takes on a rank, before ZeRO.
struct BlockSize {
  ops::Weights weights;
  double tied_weights = 0;  ///< besides, where the embedding is on another stage
  passes::Activations activations;

  ops::Weights held(const Plan& plan) const {
    return {weights.dense + (plan.pp > 1 ? tied_weights : 0), weights.expert};
  }
};
BlockSize size_of(const ops::Block& block, const Job& job, Recompute recompute);

/// The weights of a stage with these blocks on one device, before ZeRO.
ops::Weights stage_weights(const Plan& plan, std::span<const BlockSize> sizes, const passes::Mix& blocks);

/// How many sites train apart between exchanges, and so each keep a whole copy of what ZeRO shards.
struct SiteCopies {
  double dense = 1;
  double expert = 1;
};

/// What ZeRO leaves each device, for each weight that it would hold.
ops::Weights zero_shares(const Plan& plan, SiteCopies sites);

inline double shard_of(const ops::Weights& held, const ops::Weights& shares) {
  return held.dense * shares.dense + held.expert * shares.expert;
}

/// The memory of any stage of one plan.
class StageMemory {
 public:
  StageMemory(const Job& job, const Plan& plan, std::span<const BlockSize> sizes, SiteCopies sites)
      : job_(job),
        plan_(plan),
        sizes_(sizes),
        shares_(zero_shares(plan, sites)),
        micro_batches_(ratio(job.global_batch, plan.dp * plan.micro_batch)),
        width_(job.weight_bytes()) {}

  TrainingMemory of(Count stage, const passes::Mix& blocks) const;
  /// Of a device that holds a stage of each of DualPipe's directions.
  TrainingMemory of_both(const TrainingMemory& own, const TrainingMemory& mirrored) const;

 private:
  double in_flight(Count stage) const;

  const Job& job_;
  const Plan& plan_;
  std::span<const BlockSize> sizes_;
  ops::Weights shares_;
  double micro_batches_;
  double width_;
};

}  // namespace xhs::runtime
