// What the sparse solvers share: their matrices, and the numbers of ranks that they try.
#pragma once

#include "ir/data/sparse_pattern.h"
#include "runtime/cost/collective.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {

/// Throws a Failure unless the workload has either a file or a grid that can be listed.
void check_matrix(const Workload& workload, const MatrixInput& input);
std::shared_ptr<const SparsePattern> matrix_of(const MatrixInput& input, DataSource& data);

/// The processors that have fp64.
Group able_to_solve(Machine& machine);
/// A solver values memory bandwidth first.
std::pair<double, double> solver_merit(const Device& device);

/// How many of the devices might be fastest, from `most` down: all, all up to some kind, whole nodes or domains, and a
/// small count that makes a good box.
std::vector<Count> counts_to_try(Machine& machine, const Group& devices, Count most);

}  // namespace xhs::runtime
