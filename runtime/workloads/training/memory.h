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

/// What ZeRO leaves each device of them, if each of `sites` keeps a whole copy.
double shard_of(const Plan& plan, const ops::Weights& held, double sites);

TrainingMemory stage_memory(const Job& job, const Plan& plan, std::span<const BlockSize> sizes, Count stage,
                            const passes::Mix& blocks, double sites);

}  // namespace xhs::runtime
