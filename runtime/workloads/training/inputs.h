// From a `training` workload to its job and the choices for its plan.
#pragma once

#include "runtime/workloads/training/search.h"

namespace xhs::runtime {

/// `ideal` says that the devices have `calibration = none`, which takes the overheads from the generic software too.
Job job_of(const TrainingWorkload& workload, bool ideal);

/// All but `offload`, which needs the machine.
PlanChoices choices_of(const TrainingWorkload& workload);

/// The `offload` values of the plan, as choices among the tiers that are returned.
std::vector<OffloadTier> offload_tiers(const TrainingWorkload& workload, const Job& job, Placement& placement,
                                       PlanChoices& choices);

/// Throws `plan` unless some combination of the listed values can run on so many devices.
void check_choices(const TrainingWorkload& workload, const Job& job, const PlanChoices& choices, Count devices);

}  // namespace xhs::runtime
