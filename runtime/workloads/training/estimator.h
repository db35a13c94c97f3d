// The estimator: a plan's step time and memory in closed form. It remembers what consecutive plans share, so an
// ordered search pays for a layer's kernels once and allocates nothing for most plans.
#pragma once

#include "runtime/workloads/training/memory.h"
#include "runtime/workloads/training/placement.h"

namespace xhs::runtime {

/// Consecutive stages that are alike.
struct StageRun {
  Count first = 0;
  Count count = 0;
  Count layers = 0;
  int sort = 0;    ///< its slowest sort of device
  Bytes capacity;  ///< and its smallest memory
};

/// A pass with its exchanges priced.
struct TimedPass {
  Time compute;  ///< with what overlapping traffic steals and what the host keeps it waiting
  Time exposed;
  Time idle_window;  ///< compute that hides no traffic yet
  llvm::SmallVector<Exchange, 16> exchanges;
  Time host;  ///< the part of `compute` that is waiting for launches

  Time total() const { return compute + exposed; }
};

struct TimedLayer {
  LayerWork work;
  TimedPass forward;
  TimedPass backward;
};

/// What a stage does once in a step.
struct StageEnd {
  TimedPass gather;  ///< weights, beside the first forward pass
  TimedPass reduce;  ///< gradients, beside the last backward pass
  Time optimizer;

  Time total() const { return gather.total() + reduce.total() + optimizer; }
};

struct Fit {
  Memory memory;  ///< of the stage that is fullest for its device
  Count stage = 0;
  Bytes capacity;
  double fullness = 0;     ///< above 1 if the plan does not fit
  bool tier_full = false;  ///< it is the offload tier that is fullest
  Bytes peak;              ///< the most that any device holds
};

class Estimator {
 public:
  Estimator(const Job& job, Placement& placement, std::vector<OffloadTier> tiers = {});

  const Job& job() const { return job_; }
  Placement& placement() { return placement_; }
  const std::vector<OffloadTier>& tiers() const { return tiers_; }

  /// A bound from the layers' kernels alone: no plan with this one's tp, cp, ep, etp, micro_batch, sequence_parallel
  /// and recompute takes less for one layer and micro-batch.
  Time least_layer_time(const Plan& plan);
  /// The same with the exchanges inside a replica, for plans that also share this one's dp, pp and order.
  Time least_layer_and_exchanges(const Plan& plan);
  Fit fit(const Plan& plan);
  /// The step time. `with_network` false leaves out traffic between stages and replicas, which gives a bound that needs
  /// no long routes.
  Time step_time(const Plan& plan, bool with_network = true);

  // What the last step_time worked with.
  std::span<const StageRun> stages() const { return stages_; }
  const TimedLayer& layer(int sort) const { return timed_[sort]; }
  StageEnd stage_end(const Plan& plan, Count stage, Count layers, int sort, bool with_network = true);
  /// The calibration of links, with the software's speed.
  const Calibration& links() const { return links_; }

 private:
  Time launched(const Pass& work, const Plan& plan, bool forward) const;
  /// The sites that a plan's replicas span, if they train apart between exchanges; otherwise 1.
  double separate_sites(const Plan& plan);
  void prepare_layer(const Plan& plan);
  void prepare_stages(const Plan& plan);
  void balance_mixed_stages(const Plan& plan);
  void time_layers(const Plan& plan, bool with_network);
  void add(TimedPass& pass, Exchange exchange, const Plan& plan, Time window);
  void add_data(TimedPass& pass, const Plan& plan, Collective op, const LayerWeights& weights, double bytes_each);

  const Job& job_;
  Placement& placement_;
  std::vector<OffloadTier> tiers_;
  Calibration links_;
  GemmTimes gemms_;
  Hash shape_key_ = 0;
  Hash layer_key_ = 0;
  Hash stages_key_ = 0;
  Hash inner_key_ = 0;
  Hash timed_key_ = 0;
  Hash end_key_ = 0;
  std::vector<LayerWork> plain_;   ///< by sort, without recomputation
  std::vector<TimedLayer> inner_;  ///< with the exchanges that stay inside a replica or an expert group
  std::vector<TimedLayer> timed_;  ///< and with ZeRO's
  LayerWeights weights_;
  Stored stored_;
  std::vector<StageRun> stages_;
  Time end_;
  Time hop_;
};

/// Latency and transfer of one send between stages.
Phase boundary_phase(const Traffic& traffic, Bytes bytes, const Calibration& calibration);

}  // namespace xhs::runtime
