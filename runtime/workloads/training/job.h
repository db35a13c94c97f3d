// A training job, and a plan for it: how it is divided, and where each piece is placed.
#pragma once

#include "ir/design/model.h"
#include "ir/design/training_plan.h"
#include "passes/layers/stack.h"
#include "runtime/cost/device.h"
#include "runtime/workloads/plans.h"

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
  passes::Stack stack{model};

  Count most_stages() const { return model.layers + software.spare_stages; }
  double tokens() const { return real(sequence) * real(global_batch); }
  /// Bytes of a stored weight or activation. Low precisions are made from 16-bit ones as they are needed.
  double width() const { return std::max(2.0, bytes_of(precision)); }
  /// For one step: forward and backward, causal, without recomputation.
  Flops model_flops() const;
};

struct Plan {
  Count tp = 1;
  Count cp = 1;
  Count ep = 1;
  Count etp = 1;
  Count micro_batch = 1;
  bool sequence_parallel = false;
  Recompute recompute = Recompute::None;
  Count dp = 1;
  Count pp = 1;
  Order order = Order::PipelineOutermost;
  Count zero = 0;
  int offload = -1;  ///< among the estimator's tiers
  Count vp = 1;
  Schedule schedule = Schedule::OneFOneB;

  friend bool operator==(const Plan&, const Plan&) = default;
  Count replica_width() const { return tp * cp; }
  Count stage_width() const { return tp * cp * dp; }
  Count devices() const { return stage_width() * pp; }
  Count micro_batches(const Job& job) const { return job.global_batch / (dp * micro_batch); }

  /// The rank at `place` in a stage. Places run over tp, then cp, then dp; for experts, over etp, then ep, then the
  /// rest.
  Count rank(Count stage, Count place) const {
    if (order == Order::PipelineOutermost) return stage * stage_width() + place;
    return (place / replica_width() * pp + stage) * replica_width() + place % replica_width();
  }
};

/// Why a plan cannot run on so many devices, and the field to blame; nothing if it can. A width of 0 is not yet chosen.
std::optional<Flaw> find_flaw(const Job& job, const Plan& plan, Count devices);

}  // namespace xhs::runtime
