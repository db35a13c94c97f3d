// The graph of a `tasks` workload: its members, or its workflow file.
#pragma once

#include "ir/data/data.h"
#include "ir/space/object.h"
#include "runtime/mapper/dag.h"

namespace xhs::runtime::mapper {

struct WrittenGraph {
  Dag dag;
  std::vector<Object*> tasks;    ///< by task; null for one of a workflow, or a step of a collective
  std::vector<double> recorded;  ///< by task: the seconds of those
  Count edges = 0;               ///< pairs of tasks
};

/// Throws a Failure. The graph's names refer to the workload and to `data`.
WrittenGraph read_members(Object& workload);
WrittenGraph read_workflow(Object& workload, DataSource& data);

}  // namespace xhs::runtime::mapper
