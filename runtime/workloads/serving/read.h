// A `serving` workload's fields, as the planner takes them.
#pragma once

#include "ir/data/data.h"
#include "runtime/workloads/serving/search.h"

namespace xhs::runtime::serving {

/// Without `data`, a trace is not read and the lengths are 1. Throws a Failure if the fields disagree.
Service read_service(Object& workload, const Device& device, DataSource* data);
/// Empty for the most that it can carry.
OfferedLoad read_load(Object& workload, const Service& service);
/// Everything but the devices.
PlanSpace read_plan_space(Object& workload);

/// A fleet's plan as results give it.
Map describe_fleet(const Fleet& fleet);

}  // namespace xhs::runtime::serving
