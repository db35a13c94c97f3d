// The `collective` workload: one operation on the first `ranks` devices.
#include "runtime/cost/collective.h"

#include "ir/support/units.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

ops::Program lower(Collective kind, Bytes size) {
  if (kind == Collective::SendRecv) return ops::program_of(collective_name(kind), ops::Send{ops::Axis::World, size});
  return ops::program_of(collective_name(kind), ops::Collective{kind, ops::Axis::World, size});
}

}  // namespace

void check_collective(passes::Binding& binding, Object& workload) {
  Count available = 0;
  const auto size = read<Bytes>(workload, "size");
  for (const Stock& sort : inventory(binding, workload)) {
    available += sort.count;
    if (sort.device.capacity.value == 0 || size <= sort.device.capacity) continue;
    throw Failure(fault_in(
        workload, "size", Code::OutOfMemory,
        text("a buffer of {} does not fit the {} of `{}`", show(size), show(sort.device.capacity), sort.device.name)));
  }
  need_ranks(workload, available);
}

Run run_collective(const Request& request) {
  Object& workload = request.workload;
  Machine machine(request.binding, workload, request.options.boost);
  Group group = machine.processors();
  need_ranks(workload, count_of(group));
  group.resize(read_optional<Count>(workload, "ranks").value_or(count_of(group)));
  const Collective op = find_collective(read<Choice>(workload, "op").name);
  const auto size = read<Bytes>(workload, "size");
  const Algorithm pinned = find_algorithm(read<Choice>(workload, "algorithm").name);
  const Calibration& calibration = machine.device(group.front()).calibration;

  const bool in_one_node = machine.network().node(group.front()) == machine.network().node(group.back());
  Communicator communicator(machine.builder(), {group}, true);
  Phases phases;
  const Communicator::Price price = communicator.price(op, size, calibration, pinned, &phases);
  if (std::isinf(price.time.value) && pinned != Algorithm::Fastest)
    throw Failure(fault_in(workload, "algorithm", Code::Plan, cannot_run(pinned, op),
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
  drop_slack_links(graph.loads, graph.links);
  timeline.replay = replay(graph);
  const Time time = timeline.replay.makespan;

  Map plan{{"algorithm", Choice{algorithm_name(price.algorithm)}}, {"ranks", count_of(group)}};
  if (communicator.sampled()) plan.set("sampled_pairs", true);
  Run run{{{"time", time},
           {"energy", energy_of(machine.draw(group, [](std::size_t) { return 0; }), time)},
           {"bus_bandwidth", time.value > 0 ? size * bus_factor(op, count_of(group)) / time : Bandwidth{}},
           {"algorithm", Choice{algorithm_name(price.algorithm)}},
           {"devices_used", count_of(group)},
           {"plan", std::move(plan)},
           {"breakdown", Map{{"transfer", time - delay}, {"latency", delay}}},
           {"exposed_communication", time},
           {"calibration", describe_calibration(
                               calibration, in_one_node ? calibration.collective_error : calibration.network_error)}}};
  add_telemetry(run, std::move(timeline), request.options);
  const Map& path = *run.results.field("critical_path")->map();
  const std::string limit = path.entries().empty() ? "" : show(path.entries().front().first);
  run.results.set("bottleneck", limit.empty()        ? std::string("One rank has nothing to send.")
                                : limit == "latency" ? std::string("It is bound by latency, not by bandwidth.")
                                                     : text("It is bound by the bandwidth of {}.", limit));
  if (request.options.keep_trace) {
    const auto ranks = static_cast<int>(group.size());
    run.trace = map_trace(trace_program(lower(op, size), machine.device(group.front()), ranks), machine, group);
  }
  if (request.options.keep_programs) run.programs = {{"the collective", lower(op, size)}};
  return run;
}

}  // namespace xhs::runtime
