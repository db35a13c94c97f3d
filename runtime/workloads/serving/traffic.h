// What a fleet at work sends between domains, as rounds that can meet other jobs on the links.
#pragma once

#include "runtime/workloads/serving/operating_point.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {

/// The iterations of replicas that span domains, and the caches that go between pools.
void add_traffic(Machine& machine, const OperatingPoint& point, std::vector<Round>& rounds);

}  // namespace xhs::runtime::serving
