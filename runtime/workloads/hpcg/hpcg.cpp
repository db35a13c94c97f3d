// The `hpcg` workload: choose the devices, solve on them, and report.
#include "ir/support/text.h"
#include "runtime/simulator/arrangement.h"
#include "runtime/workloads/hpcg/solve.h"
#include "runtime/workloads/solvers.h"

namespace xhs::runtime {
namespace {

using hpcg::Multigrid;
using hpcg::Peers;
using hpcg::Solve;

Multigrid multigrid_of(const HpcgWorkload& workload) {
  const std::vector<Count>& written = workload.grid;
  if (written.size() != 3 || std::ranges::any_of(written, [](Count side) { return side % 8 != 0; }))
    throw Failure(fault_in({workload, workload.grid}, Code::Range,
                           "`grid` must be three multiples of 8, since the multigrid halves each side three times"));
  return Multigrid({real(written[0]), real(written[1]), real(written[2])});
}

Run report(const Request& request, const Multigrid& grid, Solve& solve, Machine& machine, Count iterations) {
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
  HpcgResults results{
      {.time = whole,
       .energy = energy_of(machine.draw(solve.devices(), [&](std::size_t) { return kStreamingShare * busy; }), whole),
       .devices_used = count_of(solve.devices()),
       .exposed_communication = exchanging + reducing,
       .breakdown = {{"compute", whole * busy}, {"halos", exchanging}, {"reductions", reducing}},
       .utilisation = {{"compute", busy}}}};
  Bytes peak;
  for (std::size_t i = 0; i < solve.kinds().size(); ++i) {
    const hpcg::Slab& slab = solve.slabs()[i];
    entry_named(results.shares, solve.kinds()[i].device->name) += slab.share;
    peak = std::max(peak, grid.bytes() * slab.share / real(slab.devices));
  }
  results.peak_memory = peak;
  results.flops = flops;
  results.flop_rate = flops / whole;
  results.iteration_time = each;
  results.transport = transport_of(machine, solve.devices());
  const Calibration& calibration = solve.kinds().front().device->calibration;
  appraise_unfitted(calibration, "HPCG")
      .apply(results, calibration, std::nullopt, {{"time", whole.value}, {"flop_rate", results.flop_rate.value}});
  results.bytes_read = traffic - written;
  results.bytes_written = written;
  results.halo_bytes = solve.halo_bytes();
  results.plan = {solve.shape()[0], solve.shape()[1], solve.shape()[2]};
  results.limit = reducing > exchanging ? Bottleneck::Reductions : Bottleneck::Halos;
  if (busy > 0.5) results.limit = solve.limit();
  Run run{.timeline = add_telemetry(results, std::move(solve.iteration()), request.options)};
  run.results = std::move(results);
  if (request.options.keep_programs) run.programs = {{"the solve", solve.program()}};
  return run;
}

void need_memory(const HpcgWorkload& workload, const Multigrid& grid, Bytes capacity, Count devices) {
  need_capacity({workload, workload.grid}, "its matrices and vectors take", grid.bytes(), devices, capacity,
                ", or a smaller `grid`");
}

std::vector<Peers> kinds_among(Machine& machine, std::span<const int> devices) {
  std::vector<Peers> kinds;
  for (const int number : devices) {
    const Device* device = &machine.device(number);
    const auto known = std::ranges::find(kinds, device, &Peers::device);
    (known != kinds.end() ? *known : kinds.emplace_back(device)).members.push_back(number);
  }
  std::ranges::stable_sort(kinds, std::greater<>(), [](const Peers& kind) { return kind.device->bandwidth; });
  return kinds;
}

Bytes capacity_of(const std::vector<Peers>& kinds) {
  Bytes sum;
  for (const Peers& kind : kinds) sum += kind.capacity();
  return sum;
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const HpcgWorkload& workload) {
  Bytes capacity;
  Count devices = 0;
  for (const Stock& stock : able_to_run(inventory(system.root, workload), Dtype::Fp64, workload)) {
    capacity += stock.device.capacity * real(stock.count);
    devices += stock.count;
  }
  need_memory(workload, multigrid_of(workload), capacity, devices);
}

Run map_and_run(const Request& request, const HpcgWorkload& workload) {
  Machine machine = request.machine(workload);
  const Multigrid grid = multigrid_of(workload);
  const Group able = able_to_solve(machine);
  need_memory(workload, grid, capacity_of(kinds_among(machine, able)), count_of(able));
  need_ranks(workload, workload.ranks, count_of(able));
  const std::vector<Group> choices = arrangements(machine, able, solver_merit);
  constexpr double kSmallestBox = 8 * 8 * 8;
  const Count boxes = std::llround(std::min(1e15, grid.rows(0) / kSmallestBox));
  const std::optional<Count> pinned = workload.use_all_devices && !workload.ranks ? count_of(able) : workload.ranks;

  std::optional<Run> best;
  Time to_beat = kForever;
  for (const Group& devices : choices) {
    for (const Count count :
         pinned ? std::vector{*pinned} : counts_to_try(machine, devices, std::min(boxes, count_of(devices)))) {
      if (count > count_of(devices)) continue;
      std::vector<Peers> kinds = kinds_among(machine, std::span(devices).first(count));
      if (!at_most(grid.bytes().value, capacity_of(kinds).value)) continue;
      Solve solve(grid, std::move(kinds), workload.iterations);
      if (!solve.run(machine, to_beat)) continue;
      Run run = report(request, grid, solve, machine, workload.iterations);
      if (best && request.standing(run.results) >= request.standing(best->results)) continue;
      best = std::move(run);
      if (request.is_met_by(best->results)) to_beat = pace_of(best->results);
    }
  }
  if (!best) {
    const Count ranks = pinned.value_or(1);
    need_memory(workload, grid, capacity_of(kinds_among(machine, std::span(choices.front()).first(ranks))), ranks);
  }
  return std::move(best.value());
}

}  // namespace xhs::runtime
