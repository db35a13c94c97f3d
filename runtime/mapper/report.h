// The results of a mapped graph, as every workload of tasks gives them.
#pragma once

#include "runtime/mapper/mapper.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::mapper {

/// Maps by the workload's `mapper`, replays and reports. With `listed`, the results hold the whole `schedule`.
Run run_graph(const Request& request, const Problem& problem, bool listed);

}  // namespace xhs::runtime::mapper
