// A training workload at its first `global_batch`.
#pragma once

#include "runtime/workloads/workload.h"

namespace xhs::runtime {

void check_one_batch(passes::BuiltSystem system, const TrainingWorkload& workload);
Run run_one_batch(const Request& request, const TrainingWorkload& workload);

}  // namespace xhs::runtime
