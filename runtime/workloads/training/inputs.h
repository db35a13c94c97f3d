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

struct DeviceChoice {
  Group devices;
  Count per_domain = 0;
};
/// The lists of devices that the plans are searched on, the most promising first.
std::vector<DeviceChoice> device_choices(Machine& machine, const TrainingWorkload& workload);

void warn_of_idle_fields(Machine& machine, const TrainingWorkload& workload, Diagnostics& warnings);

/// Throws `plan` unless some combination of the listed values can run on so many devices.
void check_choices(const TrainingWorkload& workload, const Job& job, const PlanChoices& choices, Count devices);

}  // namespace xhs::runtime
