// The `sparse_lu` workload: a matrix's block tasks, priced on each device and mapped.
#include <llvm/Support/xxhash.h>

#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "runtime/mapper/choice_of_devices.h"
#include "runtime/mapper/report.h"
#include "runtime/support/recent.h"
#include "runtime/workloads/solvers.h"
#include "runtime/workloads/sparse_lu/block_lu.h"

namespace xhs::runtime {
namespace {

using sparse::BlockLu;

std::shared_ptr<const BlockLu> factorisation(const SparsePattern& matrix, FillOrdering ordering, Count block) {
  static Recent<BlockLu> recent;
  Hash key = mix(mix(block, static_cast<Hash>(ordering)), matrix.complex ? 1 : 0);
  for (const std::vector<int>* numbers : {&matrix.starts, &matrix.rows})
    key = mix(key, llvm::xxh3_64bits(llvm::ArrayRef(reinterpret_cast<const std::uint8_t*>(numbers->data()),
                                                    numbers->size() * sizeof(int))));
  return recent.get(key, [&] { return sparse::plan_block_lu(matrix, ordering, block); });
}

/// What the tasks take on one kind of device.
class KernelPrices {
 public:
  KernelPrices(const BlockLu& lu, const Device& device) : lu_(lu), device_(device) {}

  /// The solves of a step run as one batch. Its launch and its column-by-column latency are charged to the
  /// factorisation that they all wait for, so that they count once on any chain, however the solves are spread.
  double operator()(int task) const {
    if (!device_.has(Dtype::Fp64) || device_.capacity.value == 0) return mapper::kNever;
    const BlockLu::Work& work = lu_.work[task];
    const Time launch = device_.calibration.kernel_overhead;
    const int kind = lu_.dag.tasks[task].kind;
    if (kind != BlockLu::Factor) return (kernel(work, 1) - (kind == BlockLu::Update ? Time{} : launch)).value;
    // Each column of a diagonal block waits for the one before, so one core factors it.
    const double cores = device_.calibration.ideal ? 1 : real(device_.cores.value_or(1));
    const Time columns = work.width * column_latency();
    const Time solves = lu_.dag.outputs_of(task).empty() ? Time{} : launch + columns;
    return (kernel(work, cores) + columns + solves).value;
  }

 private:
  /// A kernel takes its blocks as dense, or gathers an entry for each multiply-add, whichever is faster. It has one in
  /// `parts` of the device's arithmetic.
  Time kernel(const BlockLu::Work& work, double parts) const {
    const double each = parts * (lu_.complex ? 4 : 1);
    const Bytes gathered{work.flops * (lu_.complex ? 10 : 6)};
    return std::min(
        stream_time(device_, Flops{std::max(work.flops, work.full_flops) * each}, Bytes{work.bytes}, Dtype::Fp64),
        stream_time(device_, Flops{work.flops * each}, Bytes{work.bytes} + gathered, Dtype::Fp64));
  }

  /// A finished column is written to memory, and read by those that wait for it.
  Time column_latency() const {
    constexpr Time kUnstatedLatency{500e-9};  // an estimate for a GPU's memory
    return device_.calibration.ideal ? Time{} : 2 * (device_.latency > Time{} ? device_.latency : kUnstatedLatency);
  }

  const BlockLu& lu_;
  const Device& device_;
};

/// A task runs where the block that it writes lives, and blocks are dealt round a grid that is as near a square as it
/// can be (Fu et al., 2023).
Count block_cyclic_owner(const BlockLu::Work& work, Count devices) {
  auto rows = static_cast<Count>(std::sqrt(real(devices)));
  while (devices % rows != 0) --rows;
  const Count columns = devices / rows;
  return work.row % rows * columns + work.column % columns;
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const SparseLuWorkload& workload) {
  check_matrix(workload, workload);
  const std::vector<Count>& sides = workload.grid;
  if (const double fill = sides.empty() ? 0 : sparse::least_grid_fill(sides); fill > real(limits::kFill)) {
    throw Failure(fault_in({workload, workload.grid}, Code::Limit,
                           text("in any order the factor would have over {} entries, but the limit is {}",
                                grouped(std::llround(fill)), grouped(limits::kFill)),
                           "use a smaller `grid`"));
  }
  std::vector<Stock> stock = inventory(system.root, workload, true);
  if (std::ranges::none_of(
          stock, [](const Stock& kind) { return kind.device.has(Dtype::Fp64) && kind.device.capacity.value > 0; }))
    able_to_run(std::move(stock), Dtype::Fp64, workload);
}

Run map_and_run(const Request& request, const SparseLuWorkload& workload) {
  const std::shared_ptr<const SparsePattern> matrix = matrix_of(workload, *request.options.data);
  const std::shared_ptr<const BlockLu> lu = factorisation(*matrix, workload.ordering, workload.block);
  Machine machine = request.machine(workload, true);
  mapper::Mapping mapping{.only_whole = workload.mapper != Mapper::LocalSearch};
  if (workload.use_all_devices)
    mapping.owner = [&](int task, Count devices) { return block_cyclic_owner(lu->work[task], devices); };
  mapping.problem_on = [&](mapper::Platform& platform) {
    return mapper::make_problem(
        lu->dag, platform, [&](int task, int kind) { return KernelPrices(*lu, platform.device(kind))(task); },
        [&](int) { return workload.origin.at; });
  };
  mapping.run = [&](const mapper::Problem& problem) {
    SparseLuResults results{.flops = {lu->flops}, .fill = lu->fill, .rows = lu->rows};
    auto timeline = mapper::run_graph(problem, workload.mapper, request.options, results);
    if (results.time > Time{}) results.flop_rate = results.flops / results.time;
    for (std::size_t kind = 0; kind < lu->kernels.size(); ++kind)
      results.kernels.emplace_back(BlockLu::kKindNames[kind], lu->kernels[kind]);
    return Run{.results = std::move(results), .timeline = std::move(timeline)};
  };
  return mapper::map_onto_best_part(request, machine, mapping);
}

}  // namespace xhs::runtime
