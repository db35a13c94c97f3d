#include "runtime/workloads/training/memory.h"

#include <algorithm>

namespace xhs::runtime {
namespace {

/// Micro-batches whose activations a stage holds at once.
double in_flight(const Job& job, const Plan& plan, Count stage) {
  const double all = real(plan.micro_batches(job));
  if (plan.schedule == Schedule::GPipe) return all;
  if (plan.vp > 1) return std::min(all, ratio(2 * (plan.pp - stage - 1) + (plan.vp - 1) * plan.pp + 1, plan.vp));
  return std::min(all, real(plan.schedule == Schedule::ZeroBubble ? plan.pp : plan.pp - stage));
}

}  // namespace

/// After Korthikanti et al. (2022), whose layer stores 10 + 24/t + 5as/ht bytes for each element of its input.
Stored stored_activations(const Job& job, const Plan& plan) {
  const Model& model = job.model;
  const Software& software = job.software;
  const double tp = real(plan.tp);
  const double tokens = real(plan.micro_batch) * ratio(job.sequence, plan.cp);
  const double stream = real(model.hidden) / (plan.sequence_parallel ? tp : 1);
  const double heads = real(model.heads) / tp;
  const double attention =
      (heads + std::max(1.0, real(model.kv_heads) / tp)) * real(model.key_dim() + model.value_dim());
  const double experts = ratio(model.expert_layers(), model.layers);
  const double copies = real(model.top_k) * (plan.ep > 1 ? job.imbalance : 1);
  const double inner =
      ((1 - experts) * real(model.ffn) + experts * (copies + real(model.shared_experts)) * real(model.expert_ffn)) / tp;
  const double routed = experts * copies * real(model.hidden) * real(plan.etp) / tp;
  const double scores = software.flash_attention ? 0 : 2.5 * heads * real(job.sequence);

  // Elements for each token: the inputs and outputs of both norms, and what tp divides.
  const double whole =
      (software.flash_attention ? 4 : 5) * stream + attention + (model.gated ? 3 : 2) * inner + routed + scores;
  const double cheap = software.flash_attention ? 2 * stream + inner : scores;  // what `selective` computes again
  const double kept = plan.recompute == Recompute::None ? whole
                      : plan.recompute == Recompute::Full
                          ? stream
                          : std::max(stream, (whole - cheap) * (1 - software.selective_share));
  const double inputs =
      plan.recompute == Recompute::Full ? 0 : routed + (plan.recompute == Recompute::None ? 2 * stream + inner : 0);
  const double saved =
      software.narrow_activations && low_precision(job.precision) ? std::min(inputs, kept - stream) / 2 : 0;
  const double bytes = tokens * job.width() * software.activation_factor;
  const double gradients = (model.gated ? 3 : 2) * inner + scores;
  return {{(kept - saved) * bytes},
          {(whole - kept + gradients) * bytes},
          {tokens * real(model.vocab) / tp * software.logit_bytes}};
}

LayerWeights stage_weights(const Job& job, const Plan& plan, const LayerWeights& layer, Count stage, Count layers) {
  const int tables = plan.pp == 1 ? (job.model.tied_embeddings ? 1 : 2) : stage == 0 || stage == plan.pp - 1 ? 1 : 0;
  return {layer.dense * real(layers) + tables * job.model.embedding_weights() / real(plan.tp),
          layer.expert * real(layers)};
}

double shard_of(const Plan& plan, const LayerWeights& held, double sites) {
  return held.dense * sites / real(plan.cp * plan.dp) + held.expert / ratio(plan.stage_width(), plan.ep * plan.etp);
}

Memory stage_memory(const Job& job, const Plan& plan, const LayerWeights& layer, const Stored& stored, Count stage,
                    Count layers, double sites) {
  const Software& software = job.software;
  const LayerWeights held = stage_weights(job, plan, layer, stage, layers);
  const double whole = held.dense + held.expert;
  const double sharded = shard_of(plan, held, sites);
  const auto weights_from = [&](Count zero) { return plan.zero >= zero ? sharded : whole; };
  const bool last = stage == plan.pp - 1;
  Memory memory{.weights = {weights_from(3) * job.width()},
                .gradients = {weights_from(2) * software.gradient_bytes},
                .activations = stored.each_layer * real(layers) * in_flight(job, plan, stage),
                .logits = last ? stored.logits : Bytes{},
                .buffers = software.workspace};
  (plan.offload >= 0 ? memory.offloaded : memory.optimizer) = Bytes{weights_from(1) * software.optimizer_bytes};
  memory.activations +=
      std::max(Bytes{}, stored.working - memory.logits);  // the logits are gone before a layer goes backward
  // ZeRO holds one layer whole while the next arrives.
  const double unit =
      std::max(layer.dense + layer.expert, stage == 0 || last ? job.model.embedding_weights() / real(plan.tp) : 0);
  if (plan.zero >= 2)
    memory.buffers += Bytes{unit * (software.gradient_bytes + (plan.zero == 3 ? 2 * job.width() : 0))};
  memory.fragmentation = memory.total() * software.fragmentation;
  return memory;
}

}  // namespace xhs::runtime
