// Reading a `training` workload's fields, and writing a plan back in the same words.
#pragma once

#include "runtime/workloads/training/search.h"

namespace xhs::runtime {

/// `ideal` says that the devices have `calibration = none`, which takes the overheads from the generic software too.
Job read_job(Object& workload, bool ideal);

/// All but `offload`, which needs the machine.
PlanChoices read_choices(Object& workload);

/// The `offload` values of the plan, as choices among the tiers that are returned.
std::vector<OffloadTier> read_offload(Object& workload, const Job& job, Placement& placement, PlanChoices& choices);

/// Throws `plan` unless some combination of the listed values can run on so many devices.
void check_choices(Object& workload, const Job& job, const PlanChoices& choices, Count devices);

Map describe_plan(const Plan& plan, const std::vector<OffloadTier>& tiers);

}  // namespace xhs::runtime
