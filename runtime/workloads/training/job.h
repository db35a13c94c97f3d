// A training job, and what stands against a plan for it.
#pragma once

#include "ir/design/flaw.h"
#include "ir/design/model.h"
#include "ir/design/training_plan.h"
#include "passes/layers/stack.h"
#include "passes/parallel/adapters.h"
#include "runtime/cost/device.h"

namespace xhs::runtime {

struct Job {
  Model model;
  Count sequence = 0;
  Count global_batch = 0;
  Dtype precision = Dtype::Bf16;
  Software software;
  Count sync_every = 1;
  double imbalance = 1;
  double margin = 0;
  Balance routing = Balance::Forced;
  Switches switches;
  std::optional<passes::Adapters> adapters;
  double trained_share = 1;  ///< the weights that learn, over the model's
  passes::Stack stack{model, passes::Prediction::Appended};

  Count most_stages() const { return stack.layers() + software.spare_stages; }
  Count micro_batches(const Plan& plan) const { return global_batch / (plan.dp * plan.micro_batch); }
  double tokens() const { return real(sequence) * real(global_batch); }
  /// Bytes of a stored weight or activation. Low precisions are made from 16-bit ones as they are needed.
  double width() const { return std::max(2.0, bytes_of(precision)); }
  /// Bytes for each weight of the model, or for each logit, under its switches.
  double trained_bytes() const { return trained_share * width(); }
  double weight_bytes() const { return trained_bytes() + (adapters ? bytes_of(adapters->frozen) : 0); }
  double gradient_bytes() const { return trained_share * narrowed(software.gradient_bytes); }
  double reduce_bytes() const { return trained_share * narrowed(software.reduce_bytes); }
  double optimizer_bytes() const;
  double logit_bytes() const;
  double narrowed(double gradient) const { return switches.narrow_gradients ? std::min(2.0, gradient) : gradient; }
  /// Whether the host must read how many rows each expert has before it can launch their kernels.
  bool waits_for_router() const { return routing != Balance::Padded && !switches.fused_experts; }
  /// The tokens of the busiest of so many expert-parallel ranks, over the mean.
  double imbalance_over(Count ep) const;
  /// The share of a stage's layers that recompute.
  double recomputed_share(const Plan& plan) const;
  RunKind kind() const;
  /// Frozen weights need two of the three products.
  double share_of_flops() const { return adapters ? 2.0 / 3 : 1; }
  /// For one step: forward and backward, causal, without recomputation.
  Flops model_flops() const;
};

/// DualPipe feeds half of the micro-batches into each end of an even number of stages, and each half must fill them.
bool suits_dual_pipe(const Job& job, const Plan& plan);
/// The groups must be equal, and each must hold all the experts.
bool suits_shard_group(const Plan& plan);

/// Why a plan cannot run on so many devices, and the field to blame; nothing if it can. A width of 0 is not yet chosen.
std::optional<Flaw> find_flaw(const Job& job, const Plan& plan, Count devices);

}  // namespace xhs::runtime
