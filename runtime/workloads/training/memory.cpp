#include "runtime/workloads/training/memory.h"

#include <algorithm>

namespace xhs::runtime {

BlockSize size_of(const ops::Block& block, const Job& job, Recompute recompute) {
  BlockSize size{.weights = ops::weights_of(block, false), .activations = passes::live_activations(block)};
  size.tied_weights = ops::weights_of(block, true).dense - size.weights.dense;
  passes::Activations& activations = size.activations;
  if (recompute == Recompute::Selective) {
    // The products that the framework repeats give back their share of what was kept, until the layer goes backward.
    const Bytes freed = std::min(activations.kept * job.software.selective_share, activations.kept - activations.input);
    activations.kept -= freed;
    activations.working += freed;
  }
  return size;
}

ops::Weights stage_weights(const Plan& plan, std::span<const BlockSize> sizes, const passes::Mix& blocks) {
  ops::Weights sum;
  for (std::size_t block = 0; block < sizes.size(); ++block) sum = sum + real(blocks[block]) * sizes[block].held(plan);
  return sum;
}

ops::Weights zero_shares(const Plan& plan, SiteCopies sites) {
  return {sites.dense / real(plan.cp * plan.dp), sites.expert * ratio(plan.ep * plan.etp, plan.stage_width())};
}

/// Micro-batches whose activations a stage holds at once.
double StageMemory::in_flight(Count stage) const {
  if (plan_.schedule == Schedule::GPipe) return micro_batches_;
  if (plan_.vp > 1)
    return std::min(micro_batches_, ratio(2 * (plan_.pp - stage - 1) + (plan_.vp - 1) * plan_.pp + 1, plan_.vp));
  return std::min(micro_batches_, real(plan_.schedule == Schedule::ZeroBubble ? plan_.pp : plan_.pp - stage));
}

TrainingMemory StageMemory::of(Count stage, const passes::Mix& blocks) const {
  const Software& software = job_.software;
  ops::Weights held;
  double largest_block = 0;
  Bytes kept;
  Bytes working;
  for (int block = 0; block < count_of(sizes_); ++block) {
    if (blocks[block] == 0) continue;
    const BlockSize& size = sizes_[block];
    held = held + real(blocks[block]) * size.held(plan_);
    largest_block = std::max(largest_block, size.held(plan_).total());
    working = std::max(working, size.activations.working);
    if (block >= passes::Stack::kFirstLayer) kept += real(blocks[block]) * size.activations.kept;
  }
  const double sharded = shard_of(held, shares_);
  const auto weights_from = [&](Count zero) { return plan_.zero >= zero ? sharded : held.total(); };
  TrainingMemory memory{.weights = {weights_from(3) * width_},
                        .gradients = {weights_from(2) * software.gradient_bytes},
                        .activations = software.activation_factor * kept * in_flight(stage),
                        .buffers = software.workspace};
  (plan_.offload >= 0 ? memory.offloaded : memory.optimizer) = Bytes{weights_from(1) * software.optimizer_bytes};
  if (blocks[passes::Stack::kHead] > 0) {
    const passes::Activations& head = sizes_[passes::Stack::kHead].activations;
    memory.logits = {head.logits * software.logit_bytes};
    memory.activations += software.activation_factor * head.kept;
  }
  // The logits are gone before a layer goes backward.
  memory.activations += std::max(Bytes{}, software.activation_factor * working - memory.logits);
  // ZeRO holds one block's gradients whole, and its weights while the next block's arrive.
  if (plan_.zero >= 2) memory.buffers += Bytes{largest_block * software.gradient_bytes};
  if (plan_.zero == 3) memory.buffers += Bytes{2 * largest_block * width_};
  memory.fragmentation = memory.total() * software.fragmentation;
  return memory;
}

}  // namespace xhs::runtime
