#include "runtime/workloads/solvers.h"

#include <set>

#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "runtime/simulator/arrangement.h"
#include "runtime/support/recent.h"

namespace xhs::runtime {
namespace {

/// Whether so many devices make a box with no long side.
bool has_small_factors(Count count) {
  for (const Count factor : {2, 3, 5, 7}) {
    while (count % factor == 0) count /= factor;
  }
  return count == 1;
}

}  // namespace

void check_matrix(const Workload& workload, const MatrixInput& input) {
  const std::vector<Count>& sides = input.grid;
  const Subject grid(workload, input.grid);
  if (!input.matrix == sides.empty())
    throw Failure(fault_in(grid, sides.empty() ? Code::MissingField : Code::Duplicate,
                           text("`{}` needs either a `matrix` or a `grid`", workload.name)));
  if (sides.size() > 3) throw Failure(fault_in(grid, Code::Range, "`grid` has at most three sides"));
  double rows = 1;
  for (const Count side : sides) rows *= real(side);
  if (rows > real(limits::kMatrixRows))
    throw Failure(fault_in(grid, Code::Limit, text("a matrix may have at most {} rows", grouped(limits::kMatrixRows))));
}

std::shared_ptr<const SparsePattern> matrix_of(const MatrixInput& input, DataSource& data) {
  if (input.grid.empty()) return data.matrix(input.matrix.path, input.matrix.at);
  static Recent<SparsePattern> grids;
  Hash key = 0;
  for (const Count side : input.grid) key = mix(key, side);
  return grids.get(key, [&] { return std::make_shared<const SparsePattern>(grid_pattern(input.grid)); });
}

Group able_to_solve(Machine& machine) {
  Group able = machine.processors();
  std::erase_if(able, [&](int device) { return !machine.device(device).has(Dtype::Fp64); });
  return able;
}

std::pair<double, double> solver_merit(const Device& device) { return {device.bandwidth.value, device.capacity.value}; }

std::vector<Count> counts_to_try(Machine& machine, const Group& devices, Count most) {
  constexpr Count kFew = 256;
  std::set<Count, std::greater<>> counts = {most};
  for (Count count = 1; count < most; ++count) {
    const bool ends_kind = &machine.device(devices[count]) != &machine.device(devices[count - 1]);
    const bool ends_sound =
        machine.network().impaired(devices[count]) && !machine.network().impaired(devices[count - 1]);
    if (ends_kind || ends_sound || (count <= kFew && has_small_factors(count))) counts.insert(count);
  }
  for (const auto level : {&passes::Network::node, &passes::Network::domain}) {
    std::vector<Count> ends;
    for (Count count = 1; count <= most; ++count) {
      const auto place = [&](Count rank) { return (machine.network().*level)(devices[rank]); };
      if (count == count_of(devices) || place(count) != place(count - 1)) ends.push_back(count);
    }
    for (const Count rung : ladder(count_of(ends))) counts.insert(ends[rung - 1]);
  }
  return {counts.begin(), counts.end()};
}

}  // namespace xhs::runtime
