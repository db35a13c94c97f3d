// The `hpcg` workload: choose the devices, solve on them, and report.
#include <map>

#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "runtime/workloads/hpcg/solve.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

using hpcg::Multigrid;
using hpcg::Peers;
using hpcg::Solve;

Multigrid read_grid(Object& workload) {
  const std::vector<Count> written = read_list<Count>(workload, "grid");
  if (written.size() != 3 || std::ranges::any_of(written, [](Count side) { return side % 8 != 0; }))
    throw Failure(fault_in(workload, "grid", Code::Range,
                           "`grid` must be three multiples of 8, since the multigrid halves each side three times"));
  return Multigrid({real(written[0]), real(written[1]), real(written[2])});
}

Run report(const Request& request, const Multigrid& grid, Solve& solve, Machine& machine, Count iterations) {
  constexpr std::string_view kLimits[] = {"the launches of kernels that are too small", "fp64 arithmetic",
                                          "memory bandwidth"};
  const ops::Program whole_grid = grid.lower({}, iterations);
  const ops::Block& iteration = whole_grid.blocks[Multigrid::kIteration];
  const Flops flops = ops::flops_of(whole_grid.blocks[Multigrid::kOpening], ops::Phase::Forward) +
                      real(iterations) * ops::flops_of(iteration, ops::Phase::Forward);
  Bytes traffic;
  Bytes written;
  for (const ops::Node& node : iteration.nodes) traffic += ops::memory_traffic_of(node.op);
  for (const ops::Tensor& output : iteration.tensors) written += output.bytes();

  const Time whole = solve.time();
  const Time each = solve.iteration().replay.makespan;
  const double busy = solve.computing() / each;
  const Time reducing = whole * (solve.reducing() / each);
  const Time exchanging = std::max(Time{}, whole * (1 - busy) - reducing);
  std::map<std::string, double> shares;
  Bytes peak;
  for (std::size_t i = 0; i < solve.kinds().size(); ++i) {
    const hpcg::Slab& slab = solve.slabs()[i];
    shares[solve.kinds()[i].device->name] += slab.share;
    peak = std::max(peak, grid.bytes() * slab.share / real(slab.devices));
  }
  Map by_device;
  for (const auto& [name, share] : shares) by_device.set(name, share);
  std::string_view limit = reducing > exchanging ? "the latency of its reductions" : "its halos";
  if (busy > 0.5) limit = kLimits[static_cast<int>(solve.limit())];
  Run run{{{"time", whole},
           {"energy", energy_of(machine.draw(solve.devices(), [&](std::size_t) { return busy; }), whole)},
           {"flops", flops},
           {"flop_rate", flops / whole},
           {"iteration_time", each},
           {"bytes_read", traffic - written},
           {"bytes_written", written},
           {"halo_bytes", solve.halo_bytes()},
           {"peak_memory", peak},
           {"devices_used", count_of(solve.devices())},
           {"plan", Map{{"px", solve.shape()[0]}, {"py", solve.shape()[1]}, {"pz", solve.shape()[2]}}},
           {"shares", std::move(by_device)},
           {"breakdown", Map{{"compute", whole * busy}, {"halos", exchanging}, {"reductions", reducing}}},
           {"exposed_communication", exchanging + reducing},
           {"utilisation", Map{{"compute", busy}}},
           {"bottleneck", text("It is bound by {}; its kernels take {:.0f}% of each iteration.", limit, 100 * busy)},
           {"calibration", describe_calibration(solve.kinds().front().device->calibration, std::nullopt)}}};
  add_telemetry(run, std::move(solve.iteration()), request.options);
  if (request.options.keep_programs) run.programs = {{"the solve", solve.program()}};
  return run;
}

void need_memory(Object& workload, const Multigrid& grid, Bytes capacity, Count devices) {
  need_capacity(workload, "grid", "its matrices and vectors take", grid.bytes(), devices, capacity,
                ", or a smaller `grid`");
}

/// The first `count` devices.
std::vector<Peers> first_of(std::vector<Peers> kinds, Count count) {
  for (Peers& kind : kinds) {
    kind.members.resize(std::min(count, count_of(kind.members)));
    count -= count_of(kind.members);
  }
  std::erase_if(kinds, [](const Peers& kind) { return kind.members.empty(); });
  return kinds;
}

Bytes capacity_of(const std::vector<Peers>& kinds) {
  Bytes sum;
  for (const Peers& kind : kinds) sum += kind.capacity();
  return sum;
}

}  // namespace

void check_hpcg(passes::Binding& binding, Object& workload) {
  Bytes capacity;
  Count devices = 0;
  for (const Stock& stock : able_to_run(inventory(binding, workload), Dtype::Fp64, workload, {})) {
    capacity += stock.device.capacity * real(stock.count);
    devices += stock.count;
  }
  need_memory(workload, read_grid(workload), capacity, devices);
}

/// It tries all devices, then all but the slowest kinds, then half as many while that is faster.
Run run_hpcg(const Request& request) {
  constexpr double kSmallestBox = 8 * 8 * 8;
  Object& workload = request.workload;
  const Multigrid grid = read_grid(workload);
  const auto iterations = read<Count>(workload, "iterations");
  Machine machine(request.binding, workload, request.options.boost);
  std::vector<Peers> kinds;
  Count all = 0;
  for (const int number : machine.processors()) {
    const Device* device = &machine.device(number);
    if (!device->has(Dtype::Fp64)) continue;
    const auto known = std::ranges::find(kinds, device, &Peers::device);
    (known != kinds.end() ? *known : kinds.emplace_back(device)).members.push_back(number);
    ++all;
  }
  need_memory(workload, grid, capacity_of(kinds), all);
  std::ranges::stable_sort(kinds, std::greater<>(), [](const Peers& kind) { return kind.device->bandwidth; });
  const std::optional<Count> pinned = read_optional<Count>(workload, "ranks");
  need_ranks(workload, all);
  if (pinned) need_memory(workload, grid, capacity_of(first_of(kinds, *pinned)), *pinned);

  std::unique_ptr<Solve> best;
  for (Count count = pinned.value_or(std::min<Count>(all, std::llround(std::min(1e15, grid.rows(0) / kSmallestBox))));
       count > 0;) {
    kinds = first_of(std::move(kinds), count);
    if (best != nullptr && !at_most(grid.bytes().value, capacity_of(kinds).value)) break;
    auto trial = std::make_unique<Solve>(grid, machine, kinds, iterations);
    const bool better = best == nullptr || trial->time() < best->time();
    if (better) best = std::move(trial);
    if (pinned || (!better && kinds.size() == 1)) break;
    count = kinds.size() > 1 ? count - count_of(kinds.back().members) : count / 2;
  }
  return report(request, grid, *best, machine, iterations);
}

}  // namespace xhs::runtime
