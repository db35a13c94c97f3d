// The `tasks` workload: which device can run which task and how fast, and then the mapper.
#include <llvm/ADT/DenseSet.h>

#include "passes/hardware/routing/numbering.h"
#include "runtime/cost/operation.h"
#include "runtime/mapper/choice_of_devices.h"
#include "runtime/mapper/report.h"
#include "runtime/workloads/tasks/graph.h"

namespace xhs::runtime {
namespace {

using namespace mapper;

/// A processor as tasks name it. Before a machine is built it has no number, and any part of the system may be it.
struct Processor {
  const Part& part;
  const Device& device;
  int number = -1;
};

class TaskPricer {
 public:
  TaskPricer() = default;
  /// Tells devices apart by the parts of the system that tasks name.
  TaskPricer(passes::BuiltSystem system, const WrittenTasks& written) {
    for (const Places& places : written.places) {
      const std::vector<int> devices = devices_in(system, places);
      for (const int device : devices) keys_[device] = mix(keys_[device], places_.size());
      places_.emplace_back(devices.begin(), devices.end());
    }
  }

  /// At the processor's full speed where the time was measured.
  double seconds(const WrittenTask& task, const Processor& on) const {
    if (task.runs_on && !holds(*task.runs_on, on)) return kNever;
    for (const MeasuredTime& measured : task.times) {
      if (holds(measured.on, on)) return measured.time.value;
    }
    if (!task.op) return kNever;
    const ops::Op op = lower(*task.op);
    return can_run(op, on.device) ? op_time(on.device, op).value : kNever;
  }

  /// Equal for devices that no task tells apart.
  Hash key(int number) const { return keys_.lookup(number); }

 private:
  bool holds(const ProcessorSet& set, const Processor& processor) const {
    const auto is_among = [&](int places) {
      return processor.number < 0 || places_[places].contains(processor.number);
    };
    return (processor.part.kind == Kind::Cpu ? set.cpus : set.accelerators) ||
           std::ranges::count(set.parts, &processor.part) > 0 || std::ranges::any_of(set.places, is_among);
  }

  std::vector<llvm::DenseSet<int>> places_;
  llvm::DenseMap<int, Hash> keys_;
};

[[noreturn]] void refuse(const WrittenTask& task, const std::vector<Stock>& stock) {
  if (!task.op && task.times.empty())
    fail(Code::MissingField, task.at, text("the task `{}` needs an `op` or a `time`", task.name));
  std::vector<std::string> kinds;
  kinds.reserve(stock.size());
  for (const Stock& kind : stock) kinds.push_back(text("`{}`", kind.device.name));
  const auto refuse_as = [&](Code code, std::string_view why) {
    fail(code, task.at, text("no device can run the task `{}`: {} {}", task.name, why, join(kinds, ", ", " and ")));
  };
  if (task.op) {
    const ops::Op op = lower(*task.op);
    if (std::ranges::none_of(stock, [&](const Stock& kind) { return can_run(op, kind.device); }))
      refuse_as(Code::Dtype, text("it needs {} and a memory, but there is only", dtype_name(dtype_of(op))));
  }
  fail(Code::Plan, task.at,
       text("no device can run the task `{}`: its `runs_on`, `time` and `op` allow none of {}", task.name,
            join(kinds, ", ", " and ")));
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const TasksWorkload& workload) {
  const std::vector<Stock> stock = inventory(system.root, workload, true);
  if (workload.file) return;
  const TaskPricer pricer;
  for (const WrittenTask* task : graph_of_members(workload).tasks) {
    const auto runs_it = [&](const Stock& kind) { return pricer.seconds(*task, {*kind.part, kind.device}) < kNever; };
    if (task != nullptr && std::ranges::none_of(stock, runs_it)) refuse(*task, stock);
  }
}

Run map_and_run(const Request& request, const TasksWorkload& workload) {
  const WrittenGraph graph =
      workload.file ? graph_of_workflow(workload.file, *request.options.data) : graph_of_members(workload);
  Machine machine = request.machine(workload, true);
  const passes::Network& network = machine.network();
  const TaskPricer pricer(request.system, workload.written);
  const auto is_cpu = [&](int number) { return network.device(number).kind == Kind::Cpu; };
  // A workflow was recorded on CPUs, and runs on them if there are any.
  const bool cpus_only = workload.file && std::ranges::any_of(machine.processors(), is_cpu);
  const auto price = [&](Platform& platform, int task, int kind) {
    const int number = platform.number(platform.members(kind).front());
    if (const WrittenTask* written = graph.tasks[task]) {
      const double seconds = pricer.seconds(*written, {network.device(number), platform.device(kind), number});
      return written->times.empty() ? seconds : seconds / network.speed(number);
    }
    if (cpus_only && !is_cpu(number)) return kNever;
    // A task that was recorded on more cores than a CPU has takes longer on it.
    const Count cores = is_cpu(number) ? network.device(number).cores.value_or(0) : 0;
    const double stretch = cores > 0 ? std::max(1.0, ratio(graph.dag.tasks[task].cores, cores)) : 1;
    return graph.recorded[task] * stretch / network.speed(number);
  };
  const auto place = [&](int task) { return graph.tasks[task] != nullptr ? graph.tasks[task]->at : workload.file.at; };

  Mapping mapping{.key = [&](int number) { return pricer.key(number); },
                  .only_whole = workload.mapper != Mapper::LocalSearch};
  if (workload.use_all_devices) mapping.owner = [](int task, Count devices) { return task % devices; };
  mapping.problem_on = [&](Platform& platform) {
    return make_problem(graph.dag, platform, [&](int task, int kind) { return price(platform, task, kind); }, place);
  };
  mapping.run = [&](const Problem& problem) {
    TasksResults results{.edge_count = graph.edges};
    auto timeline = run_graph(problem, workload.mapper, request.options, results, &results.schedule);
    return Run{.results = std::move(results), .timeline = std::move(timeline)};
  };
  Run run = map_onto_best_part(request, machine, mapping);

  const auto lacks_cores = [&](int number) { return is_cpu(number) && !network.device(number).cores; };
  if (graph.dag.shares_devices && std::ranges::any_of(machine.processors(), lacks_cores)) {
    run.warnings.add({Code::DataQuirk, workload.file.at,
                      "the workflow's tasks have a `coreCount`, but a CPU has no `cores`, so each task takes all of it",
                      "give the CPU its `cores`"});
  }
  return run;
}

}  // namespace xhs::runtime
