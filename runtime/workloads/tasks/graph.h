// The graph of a `tasks` workload: its members, or its workflow file.
#pragma once

#include "ir/data/data.h"
#include "ir/design/workloads.h"
#include "runtime/mapper/dag.h"

namespace xhs::runtime::mapper {

struct WrittenGraph {
  Dag dag;
  std::vector<const WrittenTask*> tasks;  ///< by task; null for one of a workflow, or a step of a collective
  std::vector<double> recorded;           ///< by task: the seconds of those
  Count edges = 0;                        ///< pairs of tasks
};

/// Throws a Failure. The graph refers to the workload and to `data`.
WrittenGraph graph_of_members(const TasksWorkload& workload);
WrittenGraph graph_of_workflow(const DataFile& source, DataSource& data);

}  // namespace xhs::runtime::mapper
