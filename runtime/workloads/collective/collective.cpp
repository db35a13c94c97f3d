// The `collective` workload: one operation on the first `ranks` devices.
#include "runtime/cost/collective.h"

#include "ir/support/units.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

ops::Program lower_collective(Collective kind, Bytes size) {
  if (kind == Collective::SendRecv) return ops::program_of(collective_name(kind), ops::Send{ops::Axis::World, size});
  return ops::program_of(collective_name(kind), ops::Collective{kind, ops::Axis::World, size});
}

Appraisal appraise(const Calibration& calibration, bool crosses_network, std::optional<double> error) {
  constexpr double kOtherCluster = 0.45;  // docs/accuracy.md
  if (!crosses_network || error || calibration.ideal)
    return appraise_operation(calibration, crosses_network ? "collectives across nodes" : "collectives in a domain",
                              error);
  Appraisal appraisal;
  appraisal.departs("its network has the typical figures of the clusters that were measured", kOtherCluster);
  return appraisal;
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const CollectiveWorkload& workload) {
  Count available = 0;
  const Bytes size = workload.size;
  for (const Stock& kind : inventory(system.root, workload)) {
    available += kind.count;
    if (kind.device.capacity.value == 0 || size <= kind.device.capacity) continue;
    throw Failure(fault_in(
        {workload, workload.size}, Code::OutOfMemory,
        text("a buffer of {} does not fit the {} of `{}`", show(size), show(kind.device.capacity), kind.device.name)));
  }
  need_ranks(workload, workload.ranks, available);
}

Run map_and_run(const Request& request, const CollectiveWorkload& workload) {
  Machine machine = request.machine(workload);
  Group group = machine.processors();
  need_ranks(workload, workload.ranks, count_of(group));
  group.resize(workload.ranks.value_or(count_of(group)));
  const Collective op = workload.op;
  const Bytes size = workload.size;
  const Algorithm pinned = workload.algorithm;
  const Calibration& calibration = machine.device(group.front()).calibration;

  Communicator communicator(machine.builder(), {group}, true);
  Phases phases;
  const Communicator::Price price = communicator.price(op, size, calibration, pinned, &phases);
  if (std::isinf(price.time.value) && pinned != Algorithm::Fastest)
    throw Failure(fault_in({workload, workload.algorithm}, Code::Plan, cannot_run(pinned, op),
                           "leave `algorithm` out, and the fastest is chosen"));

  Timeline timeline{{.activities = {std::string(collective_name(op))}, .tracks = {text("{} ranks", group.size())}}};
  TaskGraph& graph = timeline.graph;
  add_links(graph, machine.network(), calibration);
  int last = -1;
  Time delay;
  for (const Phase& phase : phases) {
    last = graph.add({.duration = phase.delay, .bytes = phase.bytes, .load = static_cast<int>(graph.loads.size())},
                     {last});
    graph.loads.push_back(phase.traffic->load);
    delay += phase.delay;
  }
  drop_slack_links(graph);
  timeline.replay = replay(graph);
  const Time time = timeline.replay.makespan;

  CollectiveResults results{{.time = time,
                             .energy = energy_of(machine.draw(group, [](std::size_t) { return 0; }), time),
                             .devices_used = count_of(group),
                             .exposed_communication = time,
                             .breakdown = {{"transfer", time - delay}, {"latency", delay}}}};
  if (time > Time{}) results.bus_bandwidth = size * bus_factor(op, count_of(group)) / time;
  results.algorithm = price.algorithm;
  results.transport = transport_of(machine, group);
  const std::optional<double> error = results.transport ? calibration.network_error : calibration.collective_error;
  appraise(calibration, results.transport.has_value(), error)
      .apply(results, calibration, error, {{"time", time.value}, {"bus_bandwidth", results.bus_bandwidth.value}});
  results.plan = {price.algorithm, count_of(group)};
  if (communicator.sampled()) results.plan.sampled_pairs = true;
  Run run{.timeline = add_telemetry(results, std::move(timeline), request.options)};
  run.results = std::move(results);
  if (request.options.keep_trace) {
    const auto ranks = static_cast<int>(group.size());
    run.trace =
        map_trace(trace_program(lower_collective(op, size), machine.device(group.front()), ranks), machine, group);
  }
  if (request.options.keep_programs) run.programs = {{"the collective", lower_collective(op, size)}};
  return run;
}

}  // namespace xhs::runtime
