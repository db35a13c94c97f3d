// A daily curve: the fleets that carry its peak, in each of its windows.
#pragma once

#include "ir/design/workloads.h"
#include "runtime/workloads/serving/operating_point.h"

namespace xhs::runtime::serving {

/// Turns the rates and prices of the peak into those of the whole period.
void spread_over_period(const ServingWorkload& workload, ServingResults& results);

/// Adds the windows and the draws. A fleet that `lends` runs each window on no more nodes than it needs. The tails
/// of latency become those of the worst window.
void add_windows(Machine& machine, const ServingWorkload& workload, std::span<const OperatingPoint> peak,
                 bool simulating, bool lends, ServingResults& results);

}  // namespace xhs::runtime::serving
