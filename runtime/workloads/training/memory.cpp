#include "runtime/workloads/training/memory.h"

#include <algorithm>

namespace xhs::runtime {
namespace {

/// Micro-batches whose activations a stage holds at once.
double in_flight(const Job& job, const Plan& plan, Count stage) {
  const double all = real(job.micro_batches(plan));
  if (plan.schedule == Schedule::GPipe) return all;
  if (plan.vp > 1) return std::min(all, ratio(2 * (plan.pp - stage - 1) + (plan.vp - 1) * plan.pp + 1, plan.vp));
  return std::min(all, real(plan.schedule == Schedule::ZeroBubble ? plan.pp : plan.pp - stage));
}

}  // namespace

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

double shard_of(const Plan& plan, const ops::Weights& held, double sites) {
  return held.dense * sites / real(plan.cp * plan.dp) + held.expert / ratio(plan.stage_width(), plan.ep * plan.etp);
}

TrainingMemory stage_memory(const Job& job, const Plan& plan, std::span<const BlockSize> sizes, Count stage,
                            const passes::Mix& blocks, double sites) {
  const Software& software = job.software;
  ops::Weights held;
  double largest_block = 0;
  Bytes kept;
  Bytes working;
  for (int block = 0; block < count_of(sizes); ++block) {
    if (blocks[block] == 0) continue;
    const BlockSize& size = sizes[block];
    held = held + real(blocks[block]) * size.held(plan);
    largest_block = std::max(largest_block, size.held(plan).total());
    working = std::max(working, size.activations.working);
    if (block >= passes::Stack::kFirstLayer) kept += real(blocks[block]) * size.activations.kept;
  }
  const double sharded = shard_of(plan, held, sites);
  const auto weights_from = [&](Count zero) { return plan.zero >= zero ? sharded : held.total(); };
  TrainingMemory memory{.weights = {weights_from(3) * job.width()},
                        .gradients = {weights_from(2) * software.gradient_bytes},
                        .activations = software.activation_factor * kept * in_flight(job, plan, stage),
                        .buffers = software.workspace};
  (plan.offload >= 0 ? memory.offloaded : memory.optimizer) = Bytes{weights_from(1) * software.optimizer_bytes};
  if (blocks[passes::Stack::kHead] > 0) {
    const passes::Activations& head = sizes[passes::Stack::kHead].activations;
    memory.logits = {head.logits * software.logit_bytes};
    memory.activations += software.activation_factor * head.kept;
  }
  // The logits are gone before a layer goes backward.
  memory.activations += std::max(Bytes{}, software.activation_factor * working - memory.logits);
  // ZeRO holds one block's gradients whole, and its weights while the next block's arrive.
  if (plan.zero >= 2) memory.buffers += Bytes{largest_block * software.gradient_bytes};
  if (plan.zero == 3) memory.buffers += Bytes{2 * largest_block * job.width()};
  memory.fragmentation = memory.total() * software.fragmentation;
  return memory;
}

}  // namespace xhs::runtime
