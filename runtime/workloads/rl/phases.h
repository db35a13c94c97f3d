// The phases of an RL step, as the workloads that they are.
#pragma once

#include "ir/design/workloads.h"

namespace xhs::runtime::rl {

/// So many batches of rollouts, which all come at once.
ServingWorkload generation_of(const RlWorkload& workload, Count batches);
/// One update, on rollouts of the mean length.
TrainingWorkload update_of(const RlWorkload& workload);
Dtype rollout_type(const RlWorkload& workload);

}  // namespace xhs::runtime::rl
