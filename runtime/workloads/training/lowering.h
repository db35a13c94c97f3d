// From a training job and its plan to blocks of operators: the passes, in the order that they run.
#pragma once

#include "passes/parallel/pipeline.h"
#include "passes/parallel/zero.h"
#include "runtime/workloads/training/job.h"

namespace xhs::runtime {

/// The choices of a plan that decide a block's forward and backward nodes.
struct BlockShape {
  Count tp = 0;
  Count cp = 0;
  Count ep = 0;
  Count etp = 0;
  Count micro_batch = 0;
  bool sequence_parallel = false;

  friend bool operator==(const BlockShape&, const BlockShape&) = default;
};
inline BlockShape block_shape(const Plan& plan) {
  return {plan.tp, plan.cp, plan.ep, plan.etp, plan.micro_batch, plan.sequence_parallel};
}

/// One micro-batch on one rank, going forward, with its collectives.
ops::Block forward_block(const Job& job, const BlockShape& shape, int block);
/// The same with its backward pass.
ops::Block training_block(const Job& job, const BlockShape& shape, int block);
/// Applies a layer's recomputation, and stores its activations as the software does.
void choose_what_to_keep(ops::Block& layer, const Job& job, Recompute recompute);

passes::Zero zero_of(const Job& job, const Plan& plan);
/// Adam reads and writes its state, reads the gradient twice (once to clip it), clears it, and writes the weight.
ops::Elementwise optimizer_kernel(const Job& job, double weights);

}  // namespace xhs::runtime
