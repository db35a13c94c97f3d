// The estimator: a plan's step time and memory in closed form. It remembers what consecutive plans share, so an
// ordered search prices a block once for each shape and allocates nothing for most plans.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "runtime/workloads/training/stages.h"

namespace xhs::runtime {

/// A pass with its exchanges priced.
struct TimedPass {
  Time compute;  ///< with what overlapping traffic steals and what the host keeps it waiting
  Time exposed;
  Time idle_window;  ///< compute that hides no traffic yet
  Time host;         ///< the part of `compute` that is waiting for launches
  Exchanges exchanges;

  Time total() const { return compute + exposed; }
};

struct TimedBlock {
  TimedPass forward;
  TimedPass backward;

  Time total() const { return forward.total() + backward.total(); }
};

/// What a stage does once in a step.
struct StageEnd {
  TimedPass gather;  ///< weights, beside the first forward pass
  TimedPass reduce;  ///< gradients, beside the last backward pass
  Time optimizer;

  Time total() const { return gather.total() + reduce.total() + optimizer; }
};

struct Fit {
  TrainingMemory memory;  ///< of the stage that is fullest for its device
  Count stage = 0;
  Bytes capacity;
  double fullness = 0;       ///< above 1 if the plan does not fit
  bool tier_full = false;    ///< it is the offload tier that is fullest
  Bytes peak;                ///< the most that any device holds
  double mean_fullness = 0;  ///< of the stages' devices
};

class Estimator {
 public:
  Estimator(const Job& job, Placement& placement, std::vector<OffloadTier> tiers = {});
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;

  const Job& job() const { return job_; }
  Placement& placement() { return placement_; }
  const std::vector<OffloadTier>& tiers() const { return tiers_; }

  // Bounds on the mean time of a layer for one micro-batch. Each is tighter than the one before.
  /// For plans with this one's tp, cp and micro_batch: the arithmetic alone, at the peak rate.
  Time least_at_peak(const Plan& plan) const;
  /// That also share its sequence_parallel and recompute.
  Time least_with_any_experts(const Plan& plan);
  /// That also share its ep and etp: first from what other plans have shown, and then by lowering it.
  Time least_with_known_experts(const Plan& plan) const { return blocks_.least_with_known_experts(plan); }
  Time least_layer_time(const Plan& plan);
  /// That also share its dp, pp and order; it has the exchanges inside a replica.
  Time least_layer_and_exchanges(const Plan& plan);
  /// A bound on the plan's step, wherever its stages are cut.
  Time least_under_any_cut(const Plan& plan);

  /// It holds until the next call.
  const Fit& fit(const Plan& plan);
  /// The step time. `with_network` false leaves out traffic between stages and replicas, which gives a bound that needs
  /// no long routes.
  Time step_time(const Plan& plan, bool with_network = true);

  /// Of the stage that computes most, as a simulated step counts them.
  struct Spent {
    Time computing;
    Time exposed;
    double intensity = 1;  ///< the share of its power above idle that a device takes while it computes
  };
  Spent spent(const Plan& plan);
  /// Of the whole batch with no backward pass: the forward passes' share of a step before its update.
  Time forward_pass(const Plan& plan);

  // What the last step_time worked with.
  const Stages& stages() const { return *stages_; }
  const JobBlocks& blocks() const { return blocks_; }
  const TimedBlock& timed(int kind, int block) const { return (*timed_)[kind * job_.stack.blocks() + block]; }
  /// A stage with all the blocks that its devices hold: under DualPipe, also those of the stage that mirrors it.
  StageRun holdings(const Plan& plan, Count stage) const;
  /// The weights that a device with these holdings updates.
  double updated_weights(const Plan& plan, const StageRun& stage);
  StageEnd stage_end(const Plan& plan, const StageRun& stage, bool with_network = true);
  /// What one device sends to the next stage.
  ops::Send boundary() const { return boundary_; }
  /// The calibration of links, with the software's speed.
  const Calibration& links() const { return links_; }

 private:
  /// The choices, beside the blocks', that decide how the groups inside a replica lie.
  struct InnerKey {
    Count reach = 0;
    Count stages_between = 0;
    double paired = 0;
    friend bool operator==(const InnerKey&, const InnerKey&) = default;
  };
  /// And those that decide the groups of replicas, and what they exchange.
  struct ReplicasKey {
    Count dp = 0;
    Count pp = 0;
    Count zero = 0;
    Order order = Order::PipelineOutermost;
    Count shard_group = 0;
    friend bool operator==(const ReplicasKey&, const ReplicasKey&) = default;
  };
  struct EndKey {
    ReplicasKey replicas;
    int offload = 0;
    passes::Mix blocks;
    int kind = 0;
    Count vp = 1;
    friend bool operator==(const EndKey&, const EndKey&) = default;
  };
  struct KnownEnd {
    std::optional<EndKey> key;
    Time time;
  };

  SiteCopies separate_sites(const Plan& plan);
  void prepare_layers(const Plan& plan);
  void prepare_blocks(const Plan& plan);
  void prepare_stages(const Plan& plan);
  void find_fit(const Plan& plan, const Stages& stages);
  double paired_share(const Plan& plan) const;
  void time_inner(const Plan& plan);
  void time_block(const Plan& plan, int kind, int block, double paired);
  void hide_dispatch(const BlockWork& work, TimedBlock& timed, double paired) const;
  void price(Exchange& exchange, const Plan& plan);
  Time time_on_links(Placement::Sample sample, const ops::Collective& collective);
  void hide(TimedPass& pass, Exchange& exchange, Time window) const;
  Time dual_pipe_time(const Plan& plan, bool with_network);
  void time_blocks(const Plan& plan, bool with_network);
  void add(TimedPass& pass, Exchange exchange, const Plan& plan, Time window);
  /// `syncing` is the share of them that cross the sites, in a step that does.
  void add_replica_traffic(TimedPass& pass, const Plan& plan, std::span<const ops::Collective> collectives,
                           double syncing = 1);
  Time end_time(const Plan& plan, const StageRun& stage, bool with_network, KnownEnd& known);
  Time hop_time(const Plan& plan);

  const Job& job_;
  Placement& placement_;
  std::vector<OffloadTier> tiers_;
  MemoryTier activation_tier_;  ///< if the job offloads them
  Calibration links_;
  JobBlocks blocks_;
  StageCutter cutter_;
  Time sequence_at_peak_;  ///< through a mean layer, forward and backward
  bool blocks_ready_ = false;
  ops::Send boundary_;

  const Stages* stages_ = nullptr;
  std::optional<Plan> fitted_plan_;  ///< that `fit_` and `recut_` are of
  Fit fit_;
  Stages recut_;

  /// By the group, its repeats, the kind and the bits of the size. Plans that differ in dp and pp send much the same.
  llvm::DenseMap<std::tuple<const Communicator*, Count, int, Hash>, Time> on_links_;
  std::optional<InnerKey> inner_key_;
  std::vector<TimedBlock> inner_;  ///< with the exchanges that stay inside a replica or an expert group
  std::optional<ReplicasKey> sharded_key_;
  std::vector<TimedBlock> sharded_;  ///< and with ZeRO's
  const std::vector<TimedBlock>* timed_ = &inner_;
  KnownEnd ends_[2][2];  ///< by `with_network`; of the first stage, and of the one with most weights
  std::optional<ReplicasKey> hop_key_;
  Time hop_;
};

/// The passes through a chunk that a step's weights can arrive beside, and its gradients leave beside. They are one
/// micro-batch's; but interleaved, a whole round goes through each chunk before the next chunk is needed.
inline Count chunks_beside_replica_traffic(const Plan& plan, Count micro_batches) {
  return std::max(plan.vp, (plan.vp - 1) * std::min(plan.pp, micro_batches));
}

/// Latency and transfer of one send between stages.
Phase boundary_phase(const Traffic& traffic, Bytes bytes, const Calibration& calibration);

}  // namespace xhs::runtime
