// Maps a seeded graph with each mapper, and prints the CPU-seconds of mapping, those with the replay too, the time
// that the replay gives, and the lower bound.   bench_mapping SPEC SHAPE TASKS [MAPPER...]
#include <cstdio>
#include <ctime>
#include <random>

#include "driver/disk.h"
#include "frontend/compile.h"
#include "passes/binding/binding.h"
#include "runtime/mapper/mapper.h"

namespace {

using namespace xhs;
using namespace xhs::runtime;
using namespace xhs::runtime::mapper;

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// Layers of 200 tasks, each reading one to four outputs of the three layers before: any of them, or with `local` its
/// neighbours'.
Dag make_graph(int tasks, bool local, std::mt19937_64& random) {
  constexpr int kWidth = 200;
  Dag dag;
  dag.kinds = {"task"};
  dag.name = [](int task) { return std::to_string(task); };
  for (int task = 0; task < tasks; ++task) {
    dag.add_task({});
    const int layer = task / kWidth;
    if (task < tasks - kWidth) dag.add_output(task, 1e5 * std::exp2(static_cast<double>(random() % 80) / 10));
    if (layer > 0) dag.add_reader(task - kWidth, task);
    for (auto more = random() % 4; layer > 0 && more > 0; --more) {
      const auto column = static_cast<int>(local ? (task + kWidth - 2 + random() % 5) % kWidth : random() % kWidth);
      const int source = (layer - 1 - static_cast<int>(random() % std::min(3, layer))) * kWidth + column;
      if (source != task - kWidth) dag.add_reader(source, task);
    }
  }
  dag.close({});
  return dag;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 4) return 2;
  const driver::Disk disk;
  std::string why;
  const frontend::Compilation compilation =
      frontend::compile(arguments[1], disk.read(arguments[1], why).value_or(""), disk);
  if (compilation.diagnostics.failed()) return 1;
  passes::Binding binding(*compilation.space, {});
  Machine machine(binding.built_system(), common(binding.workload(*compilation.space->portfolio.at(0))), {}, true);
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): every run is to map the same graph
  const Dag dag = make_graph(std::stoi(arguments[3]), std::string_view(arguments[2]) == "local", random);
  std::vector<std::pair<Flops, Bytes>> work;
  work.reserve(dag.tasks.size());
  for (int task = 0; task < dag.size(); ++task)
    work.emplace_back(Flops{1e9 * std::exp2(static_cast<double>(random() % 100) / 10)},
                      Bytes{2e7 * std::exp2(static_cast<double>(random() % 80) / 10)});

  for (int i = 4; i < count; ++i) {
    const auto method = named<Mapper>(arguments[i]);
    Platform platform(machine);
    const Problem problem = make_problem(
        dag, platform,
        [&](int task, int kind) {
          return stream_time(platform.device(kind), work[task].first, work[task].second, Dtype::Bf16).value;
        },
        [](int) { return Location{}; });
    const double start = cpu_seconds();
    propose(problem, method);
    const double mapped = cpu_seconds();
    const double replayed = map_graph(problem, method).makespan();
    std::printf("%g %g %g %g\n", mapped - start, cpu_seconds() - mapped, replayed, lower_bounds(problem).most());
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
