// The results of one or more fleets that share a workload.
#pragma once

#include <span>

#include "runtime/workloads/serving/search.h"

namespace xhs::runtime::serving {

/// Means are weighted by requests. A percentile is that of the slowest fleet, which bounds that of all.
Metrics combine(std::span<const OperatingPoint> points);

/// What expressions can read.
ServingResults results_of(Machine& machine, std::span<const OperatingPoint> points);
/// Adds what explains them: the breakdown, the memory, the binding limit and the curve of throughput against latency.
void explain(Machine& machine, std::span<const OperatingPoint> points, ServingResults& results);

/// For the roles that a model has.
ByName<Dtype> types_by_role(const passes::Stack& stack, const ByRole<Dtype>& types);

}  // namespace xhs::runtime::serving
