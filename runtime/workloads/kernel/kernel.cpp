// The `kernel` workload: one operation on the fastest device that can run it.
#include <algorithm>

#include "ir/support/units.h"
#include "runtime/cost/operation.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

/// The devices that have the operation's dtype and can hold its operands. A stream may pass over its bytes many times.
std::vector<Stock> candidates(passes::Binding& binding, Object& workload) {
  Object& op = *read<Object*>(workload, "op");
  const bool stream = op.schema->name == "stream";
  std::vector<Stock> stock = inventory(binding, workload);
  Dtype dtype = dtype_of(op);
  for (int other = 0; stream && read<Flops>(op, "flops").value == 0 && !stock[0].device.has(dtype) &&
                      other <= static_cast<int>(Dtype::Int4);
       ++other) {
    dtype = static_cast<Dtype>(other);  // without arithmetic, any will do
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

}  // namespace

void check_kernel(passes::Binding& binding, Object& workload) { candidates(binding, workload); }

Run run_kernel(const Request& request) {
  Object& op = *read<Object*>(request.workload, "op");
  const std::vector<Stock> stock = candidates(request.binding, request.workload);
  Machine machine(request.binding, request.workload, request.options.boost);
  const Device* best = nullptr;
  Priced priced;
  for (const int processor : machine.processors()) {
    const Device& device = machine.device(processor);
    if (&device == best || std::ranges::count(stock, &machine.network().device(processor), &Stock::part) == 0) continue;
    if (const Priced here = price(op, device); best == nullptr || here.time < priced.time) {
      best = &device;
      priced = here;
    }
  }
  if (best == nullptr)
    fail(Code::Plan, {}, text("every device that could run `{}` has failed", request.workload.name()));

  const Time arithmetic = priced.flops.value > 0 ? priced.flops / best->peak(dtype_of(op)) : Time{};
  const Time traffic = priced.bytes / best->bandwidth;
  const Time bound = std::max(arithmetic, traffic);
  const std::string limit = arithmetic >= traffic ? "compute" : "memory";
  Run run{{{"time", priced.time},
           {"energy", energy_of(best->power, priced.time)},
           {"flops", priced.flops},
           {"flop_rate", priced.time.value > 0 ? priced.flops / priced.time : FlopRate{}},
           {"devices_used", 1},
           {"plan", Map{{"device", best->name}}},
           {"breakdown", Map{{limit, bound}, {"overhead", priced.time - bound}}},
           {"bottleneck", bound < priced.time / 2
                              ? std::string("It is too small to fill the device: overheads take most of its time.")
                              : text("It is bound by {}.", arithmetic >= traffic ? "arithmetic" : "memory bandwidth")},
           {"calibration", describe_calibration(best->calibration, priced.error)}}};
  Timeline timeline{{.tasks = {{.duration = priced.time, .stream = 0}}, .activities = {limit}, .tracks = {best->name}}};
  timeline.replay = replay(timeline.graph);
  add_telemetry(run, std::move(timeline), request.options);
  if (request.options.keep_trace) {
    TraceBuilder trace(1);
    trace.compute(0, std::string(op.schema->name), priced.time, priced.flops, priced.bytes, {});
    run.trace = map_trace(trace.finish(), machine, std::span(machine.processors()).first(1));
  }
  return run;
}

}  // namespace xhs::runtime
