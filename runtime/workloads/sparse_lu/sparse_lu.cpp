// The `sparse_lu` workload: a matrix's block tasks, priced on each device and mapped.
#include <llvm/Support/xxhash.h>

#include <deque>
#include <mutex>

#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "runtime/mapper/choice_of_devices.h"
#include "runtime/mapper/report.h"
#include "runtime/workloads/sparse_lu/block_lu.h"

namespace xhs::runtime {
namespace {

using sparse::BlockLu;

/// A search asks for the same few factorisations on every design, so the latest are kept.
std::shared_ptr<const BlockLu> factorisation(const SparsePattern& matrix, FillOrdering ordering, Count block) {
  constexpr std::size_t kKept = 8;
  static std::mutex mutex;
  static std::deque<std::pair<Hash, std::shared_ptr<const BlockLu>>> kept;
  Hash key = mix(mix(block, static_cast<Hash>(ordering)), matrix.complex ? 1 : 0);
  for (const std::vector<int>* numbers : {&matrix.starts, &matrix.rows})
    key = mix(key, llvm::xxh3_64bits(llvm::ArrayRef(reinterpret_cast<const std::uint8_t*>(numbers->data()),
                                                    numbers->size() * sizeof(int))));
  const std::lock_guard lock(mutex);
  for (const auto& [known, lu] : kept) {
    if (known == key) return lu;
  }
  if (kept.size() == kKept) kept.pop_front();
  return kept.emplace_back(key, sparse::plan_block_lu(matrix, ordering, block)).second;
}

/// A kernel takes its blocks as dense, or gathers an entry for each multiply-add, whichever is faster. The solves of a
/// step run as one batch. Its launch and its column-by-column latency are charged to the factorisation that they all
/// wait for, so that they count once on any chain, however the solves are spread.
double price(const BlockLu& lu, int task, const Device& device) {
  constexpr Time kColumn{1e-6};  // an estimate of a synchronisation between the threads of one kernel
  if (!device.has(Dtype::Fp64) || device.capacity.value == 0) return mapper::kNever;
  const BlockLu::Work& work = lu.work[task];
  const double each = lu.complex ? 4 : 1;
  const Time dense =
      stream_time(device, Flops{std::max(work.flops, work.full_flops) * each}, Bytes{work.bytes}, Dtype::Fp64);
  const Time gathered = stream_time(device, Flops{work.flops * each},
                                    Bytes{work.bytes + work.flops * (lu.complex ? 10 : 6)}, Dtype::Fp64);
  const Time launch = device.calibration.kernel_overhead;
  const Time latency = device.calibration.ideal ? Time{} : work.width * kColumn;
  const int kind = lu.dag.tasks[task].kind;
  const Time solves = lu.dag.outputs_of(task).empty() ? Time{} : launch + latency;
  return (std::min(dense, gathered) + (kind == BlockLu::Factor   ? latency + solves
                                       : kind == BlockLu::Update ? Time{}
                                                                 : -1 * launch))
      .value;
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const SparseLuWorkload& workload) {
  const std::vector<Count>& sides = workload.grid;
  if (!workload.matrix == sides.empty())
    throw Failure(fault_in({workload, workload.grid}, sides.empty() ? Code::MissingField : Code::Duplicate,
                           text("`{}` needs either a `matrix` or a `grid`", workload.name)));
  double rows = 1;
  for (const Count side : sides) rows *= real(side);
  if (sides.size() > 3)
    throw Failure(fault_in({workload, workload.grid}, Code::Range, "`grid` has at most three sides"));
  if (rows > real(limits::kMatrixRows))
    throw Failure(fault_in({workload, workload.grid}, Code::Limit,
                           text("a matrix may have at most {} rows", grouped(limits::kMatrixRows))));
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
  const std::vector<Count>& sides = workload.grid;
  const std::shared_ptr<const SparsePattern> matrix =
      sides.empty() ? request.options.data->matrix(workload.matrix.path, workload.matrix.at)
                    : std::make_shared<const SparsePattern>(sparse::grid_pattern(sides));
  const std::shared_ptr<const BlockLu> lu = factorisation(*matrix, workload.ordering, workload.block);
  Machine machine = request.machine(workload, true);
  mapper::Mapping mapping{.only_whole = workload.mapper != Mapper::LocalSearch};
  mapping.problem_on = [&](mapper::Platform& platform) {
    return mapper::make_problem(
        lu->dag, platform, [&](int task, int kind) { return price(*lu, task, platform.device(kind)); },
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
