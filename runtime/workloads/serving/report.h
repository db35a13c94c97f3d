// The results of one or more fleets that share a workload.
#pragma once

#include <span>

#include "runtime/workloads/serving/operating_point.h"

namespace xhs::runtime::serving {

/// Means are weighted by requests. A percentile is that of the slowest fleet, which bounds that of all.
Metrics combine(std::span<const OperatingPoint> points);

/// How it dispatches is told for `batch` requests that decode on a replica, or in a pool for prompts, for a full
/// budget.
PoolPlan plan_of(const Pool& pool, double batch);

/// What expressions can read.
ServingResults results_of(Machine& machine, std::span<const OperatingPoint> points);
/// Adds what explains them: the breakdown, the memory, the binding limit and the curve of throughput against latency.
void explain(Machine& machine, std::span<const OperatingPoint> points, ServingResults& results);

/// For the roles that a model has.
ByName<Dtype> types_by_role(const passes::Stack& stack, const ByRole<Dtype>& types);

/// Closed loops, halved from the fullest down to one request for each replica.
std::vector<CurvePoint> trade_off(Machine& machine, std::span<const OperatingPoint> points);

}  // namespace xhs::runtime::serving
