#include "runtime/mapper/report.h"

#include <algorithm>
#include <map>

#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "runtime/mapper/listing.h"

namespace xhs::runtime::mapper {
namespace {

Map times(const std::map<std::string, double>& seconds) {
  Map record;
  for (const auto& [name, time] : seconds) record.set(name, Time{time});
  return record;
}

List describe_schedule(const Problem& problem, const Execution& execution, const std::vector<std::string>& names) {
  const Value task_key = "task";
  const Value device_key = "device";
  const Value start_key = "start";
  const Value finish_key = "finish";
  const std::vector<Value> devices(names.begin(), names.end());
  std::vector<int> order = problem.dag.order();
  std::ranges::stable_sort(order, {}, [&](int task) { return execution.span(task).start; });
  List schedule;
  for (const int task : order) {
    schedule.add(Map{{task_key, problem.dag.name(task)},
                     {device_key, devices[execution.devices[task]]},
                     {start_key, Time{execution.span(task).start}},
                     {finish_key, Time{execution.span(task).finish}}});
  }
  return schedule;
}

/// One pass of list scheduling, timed by the mapper's own model.
Run estimate(const Problem& problem, const Schedule& schedule) {
  Platform& platform = problem.platform;
  std::map<int, double> busy;
  for (int task = 0; task < problem.dag.size(); ++task)
    busy[schedule.devices[task]] += problem.time(task, platform.kind_of(schedule.devices[task]));
  std::vector<int> used;
  std::vector<double> shares;
  for (const auto& [device, seconds] : busy) {
    used.push_back(platform.number(device));
    shares.push_back(seconds > 0 ? seconds / schedule.makespan : 0);
  }
  const Time time{schedule.makespan};
  const Bounds bounds = lower_bounds(problem);
  return {
      {{"time", time},
       {"energy", energy_of(platform.machine().draw(used, [&](std::size_t device) { return shares[device]; }), time)},
       {"devices_used", count_of(used)},
       {"lower_bound", Time{bounds.most()}},
       {"longest_chain", Time{bounds.chain}},
       {"task_count", problem.dag.size()},
       {"peak_memory", Bytes{std::ranges::max(problem.footprints)}},
       {"exposed_communication", Time{std::max(0.0, time.value - bounds.most())}}}};
}

}  // namespace

Run run_graph(const Request& request, const Problem& problem, bool listed) {
  const Dag& dag = problem.dag;
  Platform& platform = problem.platform;
  if (request.options.fidelity == Fidelity::Estimate) {
    if (const Schedule quick = list_schedule(problem, {.shortlist = true}); quick.makespan < kNever)
      return estimate(problem, quick);
  }
  const Choice method = read<Choice>(request.workload, "mapper");
  Execution execution =
      map_graph(problem, static_cast<Method>(std::ranges::find(kMethodNames, method.name) - kMethodNames));
  const Time time{execution.makespan()};
  const Bounds bounds = lower_bounds(problem);

  std::vector<double> busy(platform.size(), -1);
  for (int task = 0; task < dag.size(); ++task) {
    double& own = busy[execution.devices[task]];
    own = std::max(0.0, own) + execution.span(task).finish - execution.span(task).start;
  }
  std::vector<int> used;
  std::vector<double> shares;
  std::vector<std::string> names(platform.size());
  std::map<std::string, Count> counts;
  double mean_share = 0;
  for (int device = 0; device < platform.size(); ++device) {
    if (busy[device] < 0) continue;
    used.push_back(platform.number(device));
    shares.push_back(time.value > 0 ? busy[device] / time.value : 0);
    mean_share += shares.back();
    names[device] = platform.machine().network().device_name(used.back());
    if (names[device].empty()) names[device] = platform.device(platform.kind_of(device)).name;
    ++counts[platform.device(platform.kind_of(device)).name];
  }
  mean_share /= real(count_of(used));

  TaskGraph& graph = execution.timeline.graph;
  const std::vector<Replay::Span>& spans = execution.timeline.replay.spans;
  std::map<std::string, double> by_device;
  double computing = 0;
  for (auto node = static_cast<int>(std::ranges::max_element(spans, {}, &Replay::Span::finish) - spans.begin());
       node >= 0; node = spans[node].blocker) {
    if (graph.tasks[node].track >= platform.size()) continue;
    by_device[platform.device(platform.kind_of(graph.tasks[node].track)).name] += graph.tasks[node].duration.value;
    computing += graph.tasks[node].duration.value;
  }

  Map plan{{"mapper", method}};
  for (const auto& [name, count] : counts) plan.set(name, count);
  const Time exposed{std::max(0.0, time.value - computing)};
  const std::string limit = exposed > time / 2            ? "transfers between devices"
                            : bounds.chain >= bounds.work ? "its longest chain of tasks"
                                                          : "the work that its devices can do";
  Run run{
      {{"time", time},
       {"energy", energy_of(platform.machine().draw(used, [&](std::size_t device) { return shares[device]; }), time)},
       {"devices_used", count_of(used)},
       {"lower_bound", Time{bounds.most()}},
       {"longest_chain", Time{bounds.chain}},
       {"task_count", dag.size()},
       {"transfer_count", execution.transfers},
       {"bytes_sent", Bytes{execution.bytes_sent}},
       {"peak_memory", Bytes{execution.peak_memory}},
       {"exposed_communication", exposed},
       {"plan", std::move(plan)},
       {"breakdown", Map{{"compute", time - exposed}, {"communication", exposed}}},
       {"critical_path_by_device", times(by_device)},
       {"utilisation", Map{{"compute", mean_share}}},
       {"bottleneck", text("It is bound by {}. No schedule could be more than {:.0f}% shorter.", limit,
                           time.value > 0 ? 100 * std::max(0.0, 1 - bounds.most() / time.value) : 0)},
       {"calibration",
        describe_calibration(platform.device(platform.kind_of(execution.devices.front())).calibration, std::nullopt)}}};
  if (listed) run.results.set("schedule", describe_schedule(problem, execution, names));
  if (request.options.keep_timeline) {
    graph.tracks = names;
    for (const std::string& name : names) graph.tracks.push_back(name + " sends");
    for (int task = 0; task < dag.size(); ++task) {
      graph.tasks[execution.nodes[task]].label = task;
      graph.labels.push_back(dag.name(task));
    }
  }
  add_telemetry(run, std::move(execution.timeline), request.options);
  return run;
}

}  // namespace xhs::runtime::mapper
