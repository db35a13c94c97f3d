// From a `serving` workload to its service and its load.
#pragma once

#include "ir/data/data.h"
#include "runtime/workloads/serving/search.h"

namespace xhs::runtime::serving {

/// Without `data`, a trace is not read and the lengths are 1. Throws a Failure if the fields disagree.
Service service_of(const ServingWorkload& workload, const Device& device, DataSource* data);
/// Empty for the most that it can carry.
OfferedLoad load_of(const ServingWorkload& workload, const Service& service);

}  // namespace xhs::runtime::serving
