// The search for a training job's best plans, on the estimator. Bounds prune it, and never change what it finds.
#pragma once

#include <limits>
#include "runtime/workloads/training/estimator.h"

namespace xhs::runtime {

/// The values that a spec allows for each field of a plan; an empty list leaves the field to the search.
struct PlanChoices {
  std::vector<Count> tp, cp, ep, etp, micro_batch, dp, pp, zero, vp, shard_group;
  std::vector<bool> sequence_parallel;
  std::vector<Recompute> recompute;
  std::vector<Order> order;
  std::vector<Schedule> schedule;
  std::vector<int> offload;
};

struct Candidate {
  Plan plan;
  Time step;
  Fit fit;
  double availability = 1;

  /// With the waits for repairs.
  Time pace() const { return step / availability; }
};

struct SearchLimits {
  std::size_t keep = 1;
  double fullest = 1;  ///< the share of memory that a plan may take
  bool prune = true;
  Time slowest{std::numeric_limits<double>::infinity()};  ///< no longer step is of use
  std::function<bool(const Candidate&)> acceptable;       ///< may be empty
  bool whole_rounds = false;  ///< a `vp` that is given goes only with whole rounds of micro-batches too
  Count spares = 0;           ///< devices that no plan may take
  /// Of a plan on so many devices; may be empty.
  std::function<double(Count)> availability;
};

struct Found {
  std::vector<Candidate> best;       ///< fastest first; of equals, the one with less memory
  std::optional<Candidate> leanest;  ///< if none fits: the legal plan that comes nearest
  Count priced = 0;
};

Found search_plans(Estimator& estimator, const PlanChoices& choices, const SearchLimits& limits);

}  // namespace xhs::runtime
