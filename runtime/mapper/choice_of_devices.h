// Mapping a graph onto the part of a machine where it does best. A list scheduler is short-sighted, and spreads tasks
// over devices from which their outputs then have far to go, so smaller parts are tried beside the whole.
#pragma once

#include "runtime/mapper/platform.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::mapper {

struct Mapping {
  /// Splits devices that are otherwise alike; may be empty.
  std::function<Hash(int number)> key;
  /// Throws a Failure if some task cannot run there.
  std::function<Problem(Platform&)> problem_on;
  std::function<Run(const Problem&)> run;
  bool only_whole = false;  ///< as the baselines of the literature have it
  /// If it is set, tasks are dealt out to every accelerator: this says which of so many gets a task.
  std::function<Count(int task, Count devices)> owner;
};

Run map_onto_best_part(const Request& request, Machine& machine, const Mapping& mapping);

}  // namespace xhs::runtime::mapper
