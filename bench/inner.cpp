// What the command cannot time by itself. Each mode takes a spec and prints two numbers.
//   rebind SPEC        points checked, CPU seconds
//   plans SPEC         plans priced without pruning, CPU seconds
//   best SPEC          the best plan's estimated step, plans priced
//   flows SPEC FILE    the time when all have arrived, CPU seconds. A line of FILE is `ROUND FROM TO BYTES`, and a
//                      round starts when the one before has arrived.
#include <ctime>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "driver/disk.h"
#include "frontend/compile.h"
#include "runtime/evaluation/evaluation.h"
#include "runtime/optimizer/point_space.h"
#include "runtime/workloads/training/inputs.h"

namespace {

using namespace xhs;
using namespace xhs::runtime;
using Figures = std::pair<double, double>;

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

const AnyWorkload& workload_of(passes::Binding& binding) { return binding.workload(*binding.space().portfolio.at(0)); }

Figures rebind(const Space& space) {
  RunCache runs({});
  const PointSpace grid(space);
  const std::vector<Point> points = grid.all(grid.scenarios().front());
  const double start = cpu_seconds();
  for (const Point& point : points) {
    if (!Evaluation(space, point, runs).check().legal) throw std::runtime_error("a point is illegal");
  }
  return {real(count_of(points)), cpu_seconds() - start};
}

Figures plans(const Space& space, bool prune) {
  const double start = cpu_seconds();
  passes::Binding binding(space, {});
  Machine machine(binding.built_system(), common(workload_of(binding)));
  const auto& workload = std::get<TrainingWorkload>(workload_of(binding));
  const Job job = job_of(workload, false);
  Placement placement(machine, job.precision);
  Estimator estimator(job, placement);
  const Found found = search_plans(estimator, choices_of(workload), {1, 1 - job.margin, prune});
  return prune ? Figures(found.best.at(0).step.value, real(found.priced))
               : Figures(real(found.priced), cpu_seconds() - start);
}

Figures flows(const Space& space, const std::string& path) {
  struct Send {
    int round = 0;
    int from = 0;
    int to = 0;
    double bytes = 0;
  };
  passes::Binding binding(space, {});
  Machine machine(binding.built_system(), common(workload_of(binding)));
  std::vector<Send> sends;
  std::ifstream file(path);
  for (Send send; file >> send.round >> send.from >> send.to >> send.bytes;) sends.push_back(send);

  const double start = cpu_seconds();
  TaskGraph graph;
  add_links(graph, machine.network(), {});
  for (int round = 0; round <= sends.back().round + 1; ++round) graph.add({});  // the barriers
  for (const Send& send : sends) {
    machine.builder().send(machine.processors().at(send.from), machine.processors().at(send.to), 1);
    graph.wait(send.round + 1,
               graph.add({.bytes = {send.bytes}, .load = static_cast<int>(graph.loads.size())}, {send.round}));
    graph.loads.push_back(machine.builder().finish().load);
  }
  drop_slack_links(graph.loads, graph.links);
  const Time time = replay(graph).makespan;
  return {time.value, cpu_seconds() - start};
}

}  // namespace

int main(int count, char** arguments) {
  try {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    const driver::Disk disk;
    std::string why;
    const frontend::Compilation spec = frontend::compile(words.at(1), disk.read(words.at(1), why).value(), disk);
    if (spec.diagnostics.failed()) throw Failure(spec.diagnostics.all().front());
    const Figures figures = words[0] == "rebind"  ? rebind(*spec.space)
                            : words[0] == "flows" ? flows(*spec.space, words.at(2))
                                                  : plans(*spec.space, words[0] == "best");
    std::cout << std::setprecision(12) << figures.first << ' ' << figures.second << '\n';
    return 0;
  } catch (const std::exception& fault) {
    std::cerr << fault.what() << '\n';
    return 1;
  }
}
