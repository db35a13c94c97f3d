// A training job, and what stands against a plan for it.
#pragma once

#include "ir/design/flaw.h"
#include "ir/design/model.h"
#include "ir/design/training_plan.h"
#include "passes/layers/stack.h"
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
  passes::Stack stack{model, passes::Prediction::Appended};

  Count most_stages() const { return stack.layers() + software.spare_stages; }
  Count micro_batches(const Plan& plan) const { return global_batch / (plan.dp * plan.micro_batch); }
  double tokens() const { return real(sequence) * real(global_batch); }
  /// Bytes of a stored weight or activation. Low precisions are made from 16-bit ones as they are needed.
  double width() const { return std::max(2.0, bytes_of(precision)); }
  /// For one step: forward and backward, causal, without recomputation.
  Flops model_flops() const;
};

/// Why a plan cannot run on so many devices, and the field to blame; nothing if it can. A width of 0 is not yet chosen.
std::optional<Flaw> find_flaw(const Job& job, const Plan& plan, Count devices);

}  // namespace xhs::runtime
