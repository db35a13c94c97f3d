// The results of a mapped graph, as every workload of tasks gives them.
#pragma once

#include "runtime/mapper/mapper.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::mapper {

/// Maps and replays, and fills `results`, and `schedule` if it is given. Gives the replay if the options keep it.
std::shared_ptr<const Timeline> run_graph(const Problem& problem, Mapper mapper, const Options& options,
                                          GraphResults& results, std::vector<ScheduledTask>* schedule = nullptr);

}  // namespace xhs::runtime::mapper
