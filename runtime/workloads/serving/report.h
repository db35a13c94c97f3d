// The results of one or more fleets that share a workload.
#pragma once

#include <span>

#include "passes/hardware/binding.h"
#include "runtime/workloads/serving/search.h"

namespace xhs::runtime::serving {

/// Means are weighted by requests. A percentile is that of the slowest fleet, which bounds that of all.
Metrics combine(std::span<const OperatingPoint> points);

/// What expressions can read.
Map describe_results(passes::Binding& binding, Machine& machine, std::span<const OperatingPoint> points);
/// What explains them: the breakdown, the memory, the binding limit and the curve of throughput against latency.
Map explain_results(passes::Binding& binding, Machine& machine, std::span<const OperatingPoint> points, Time time);

}  // namespace xhs::runtime::serving
