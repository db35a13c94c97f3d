// The `kernel` workload: one operation on the fastest device that can run it.
#include <algorithm>

#include "ir/support/units.h"
#include "runtime/cost/operation.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

/// The devices that have the operation's dtype and can hold its operands. A stream may pass over its bytes many times.
std::vector<Stock> candidates(passes::Binding& binding, Object& workload) {
  const ops::Op op = read_op(*read<Object*>(workload, "op"));
  std::vector<Stock> stock = inventory(binding, workload);
  Dtype dtype = dtype_of(op);
  // Without arithmetic, any type that the device has will do.
  for (const std::string_view other : kDtypeNames) {
    if (!does_arithmetic(op) && !stock[0].device.has(dtype)) dtype = find_dtype(other);
  }
  stock = able_to_run(std::move(stock), dtype, workload, "op");
  const Device first = stock.front().device;
  const Bytes operands = operand_bytes(op);
  std::erase_if(stock, [&](const Stock& sort) { return operands > sort.device.capacity; });
  if (stock.empty()) {
    throw Failure(fault_in(workload, "op", Code::OutOfMemory,
                           text("the operands of `{}` take {}, but `{}` has {}", workload.name(), show(operands),
                                first.name, show(first.capacity))));
  }
  return stock;
}

/// The error of a calibration on such kernels.
std::optional<double> measured_error(const Calibration& calibration, const ops::Op& op) {
  if (const auto* attention = std::get_if<Attention>(&op))
    return attention->decodes() ? calibration.decode_error : calibration.prefill_error;
  return std::holds_alternative<Gemm>(op) ? calibration.gemm_error : std::nullopt;
}

}  // namespace

void check_kernel(passes::Binding& binding, Object& workload) { candidates(binding, workload); }

Run run_kernel(const Request& request) {
  Object& written = *read<Object*>(request.workload, "op");
  const ops::Op op = read_op(written);
  const ops::Program program = ops::program_of(written.schema->name, op);
  const std::vector<Stock> stock = candidates(request.binding, request.workload);
  Machine machine(request.binding, request.workload, request.options.boost);
  const Device* best = nullptr;
  Time time;
  for (const int processor : machine.processors()) {
    const Device& device = machine.device(processor);
    if (&device == best || std::ranges::count(stock, &machine.network().device(processor), &Stock::part) == 0) continue;
    if (const Time here = op_time(device, op); best == nullptr || here < time) {
      best = &device;
      time = here;
    }
  }
  if (best == nullptr)
    fail(Code::Plan, {}, text("every device that could run `{}` has failed", request.workload.name()));

  const Flops flops = ops::flops_of(op);
  const Time arithmetic = does_arithmetic(op) ? flops / best->peak(dtype_of(op)) : Time{};
  const Time traffic = ops::memory_traffic_of(op) / best->bandwidth;
  const Time bound = std::max(arithmetic, traffic);
  const std::string limit = arithmetic >= traffic ? "compute" : "memory";
  Run run{{{"time", time},
           {"energy", energy_of(best->power, time)},
           {"flops", flops},
           {"flop_rate", time.value > 0 ? flops / time : FlopRate{}},
           {"devices_used", 1},
           {"plan", Map{{"device", best->name}}},
           {"breakdown", Map{{limit, bound}, {"overhead", time - bound}}},
           {"bottleneck", bound < time / 2
                              ? std::string("It is too small to fill the device: overheads take most of its time.")
                              : text("It is bound by {}.", arithmetic >= traffic ? "arithmetic" : "memory bandwidth")},
           {"calibration", describe_calibration(best->calibration, measured_error(best->calibration, op))}}};
  Timeline timeline{{.tasks = {{.duration = time, .stream = 0}}, .activities = {limit}, .tracks = {best->name}}};
  timeline.replay = replay(timeline.graph);
  add_telemetry(run, std::move(timeline), request.options);
  if (request.options.keep_trace)
    run.trace = map_trace(trace_program(program, *best, 1), machine, std::span(machine.processors()).first(1));
  if (request.options.keep_programs) run.programs = {{"the kernel", program}};
  return run;
}

}  // namespace xhs::runtime
