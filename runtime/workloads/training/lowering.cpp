#include "runtime/workloads/training/lowering.h"

#include "passes/parallel/backward.h"
#include "passes/parallel/recompute.h"
#include "passes/parallel/shard.h"
#include "runtime/workloads/training/memory.h"

namespace xhs::runtime {

ops::Block forward_block(const Job& job, const BlockShape& shape, int block) {
  passes::Lowering lowering{
      .tokens = {.prompts = {.sequences = real(shape.micro_batch), .length = real(job.sequence)}},
      .sharding = {.tp = shape.tp,
                   .cp = shape.cp,
                   .ep = shape.ep,
                   .etp = shape.etp,
                   .sequence_parallel = shape.sequence_parallel,
                   .imbalance = job.imbalance_over(shape.ep),
                   .sorts_again = job.switches.dispatcher == Dispatcher::AllToAll && !job.switches.fused_experts},
      .precision = {job.precision},
      .fused_attention = job.software.flash_attention};
  if (job.switches.fp8_attention) lowering.precision.attention = Dtype::Fp8;
  // Where each token has scales of its own, it can be converted before it travels.
  const bool converts_early = job.switches.fused_experts || job.switches.dispatcher == Dispatcher::DeepEp;
  if (converts_early && (job.precision == Dtype::Fp8Block || (job.switches.fused_experts && has_scales(job.precision))))
    lowering.precision.dispatch = job.precision;
  ops::Block lowered = job.stack.lower(block, lowering);
  passes::shard(lowered, lowering.sharding);
  return lowered;
}

ops::Block training_block(const Job& job, const BlockShape& shape, int block) {
  ops::Block lowered = forward_block(job, shape, block);
  passes::add_backward(lowered);
  if (job.adapters) passes::freeze(lowered, *job.adapters);
  return lowered;
}

void choose_what_to_keep(ops::Block& layer, const Job& job, Recompute recompute) {
  passes::add_recompute(
      layer, {recompute, job.software.selective_share, job.switches.recompute_modules, job.software.trims_recompute});
  if (job.software.narrow_activations && low_precision(job.precision)) passes::save_in_low_precision(layer);
}

passes::Zero zero_of(const Job& job, const Plan& plan) {
  const bool in_groups = plan.shards() < plan.cp * plan.dp;
  return {.stage = plan.zero,
          .dense_replicas = plan.shards() > 1,
          .expert_replicas = plan.tp * plan.shards() > plan.ep * plan.etp,
          .weight = {plan.zero == 3 ? job.weight_bytes() : job.trained_bytes()},
          .gradient = {job.reduce_bytes()},
          .across_groups = in_groups ? zero_shares(plan, {}) : ops::Weights{}};
}

ops::Elementwise optimizer_kernel(const Job& job, double weights) {
  const Bytes each{2 * job.optimizer_bytes() + 3 * job.gradient_bytes() + job.trained_bytes()};
  return {.traffic = weights * each, .dtype = Dtype::Fp32};
}

}  // namespace xhs::runtime
