#include "runtime/workloads/training/lowering.h"

#include "passes/parallel/backward.h"
#include "passes/parallel/recompute.h"
#include "passes/parallel/shard.h"

namespace xhs::runtime {

ops::Block forward_block(const Job& job, const BlockShape& shape, int block) {
  const passes::Lowering lowering{
      .tokens = {.prompts = {.sequences = real(shape.micro_batch), .length = real(job.sequence)}},
      .sharding = {.tp = shape.tp,
                   .cp = shape.cp,
                   .ep = shape.ep,
                   .etp = shape.etp,
                   .sequence_parallel = shape.sequence_parallel,
                   .imbalance = job.imbalance},
      .precision = {job.precision},
      .fused_attention = job.software.flash_attention};
  ops::Block lowered = job.stack.lower(block, lowering);
  passes::shard(lowered, lowering.sharding);
  return lowered;
}

ops::Block training_block(const Job& job, const BlockShape& shape, int block) {
  ops::Block lowered = forward_block(job, shape, block);
  passes::add_backward(lowered);
  return lowered;
}

void choose_what_to_keep(ops::Block& layer, const Job& job, Recompute recompute) {
  passes::add_recompute(layer, recompute, job.software.selective_share);
  if (job.software.narrow_activations && low_precision(job.precision)) passes::save_in_low_precision(layer);
}

passes::Zero zero_of(const Job& job, const Plan& plan) {
  return {.stage = plan.zero,
          .dense_replicas = plan.cp * plan.dp > 1,
          .expert_replicas = plan.stage_width() > plan.ep * plan.etp,
          .weight = {job.width()},
          .gradient = {job.software.reduce_bytes}};
}

ops::Elementwise optimizer_kernel(const Job& job, double weights) {
  const Bytes each{2 * job.software.optimizer_bytes + 3 * job.software.gradient_bytes + job.width()};
  return {.traffic = weights * each, .dtype = Dtype::Fp32};
}

}  // namespace xhs::runtime
