// The `tasks` workload: which device can run which task and how fast, and then the mapper.
#include <llvm/ADT/DenseSet.h>

#include <map>
#include "ir/space/fields.h"
#include "ir/space/operators.h"
#include "ir/support/text.h"
#include "passes/hardware/routing/numbering.h"
#include "runtime/cost/operation.h"
#include "runtime/mapper/report.h"
#include "runtime/mapper/written.h"

namespace xhs::runtime {
namespace {

using namespace mapper;

/// A processor as tasks name it. Before a machine is built it has no number, and any part of the system may be it.
struct Candidate {
  Object& part;
  const Device& device;
  int number = -1;
};

class Pricing {
 public:
  explicit Pricing(passes::Binding& binding) : binding_(binding) {}

  double seconds(Object& task, const Candidate& on) {
    if (const auto allowed = read<Value>(task, "runs_on");
        !allowed.none() && !names(allowed, on, place_of(task, "runs_on")))
      return kNever;
    const auto time = read<Value>(task, "time");
    if (time.map() == nullptr && !time.none()) return duration(time, task);
    for (std::size_t i = 0; time.map() != nullptr && i < time.map()->entries().size(); ++i) {
      const auto& [key, entry] = time.map()->entries()[i];
      if (const double measured = duration(entry, task); names(key, on, place_of(task, "time"))) return measured;
    }
    Object* op = read<Object*>(task, "op");
    if (op == nullptr) return kNever;
    const auto [known, added] = prices_.try_emplace({op, &on.device});
    if (added) known->second = can_run(read_op(*op), on.device) ? op_time(on.device, read_op(*op)).value : kNever;
    return known->second;
  }

  /// Learns the parts of the system that a task names.
  void notice(Object& task) {
    notice(read<Value>(task, "runs_on"), task.at);
    notice(read<Value>(task, "time"), task.at);
  }
  /// Equal for devices that no task tells apart.
  Hash key(int number) const { return keys_.lookup(number); }

 private:
  static double duration(const Value& time, Object& task) {
    if (time.number() == nullptr || time.number()->dimension != Time::kDimension || time.number()->value < 0)
      fail(Code::Type, place_of(task, "time"),
           text("a task's `time` must be a Time from 0, or a map from devices to such times, but this is {}",
                show(time)));
    return time.number()->value;
  }

  void notice(const Value& value, Location at) {
    if (value.selection() != nullptr) places(value, at);
    for (std::size_t i = 0; value.list() != nullptr && i < value.list()->runs().size(); ++i)
      notice(value.list()->runs()[i].value, at);
    for (std::size_t i = 0; value.map() != nullptr && i < value.map()->entries().size(); ++i)
      notice(value.map()->entries()[i].first, at);
  }

  const llvm::DenseSet<int>& places(const Value& selection, Location at) {
    const Pattern pattern = places_in(*binding_.system(), selection, at);
    const auto [entry, added] = places_.try_emplace(show(pattern));
    if (!added) return entry->second;
    passes::Numbering numbering(binding_.totals());
    numbering.expand(pattern, *binding_.system(), 0, [&, &devices = entry->second](const passes::Selected& part) {
      for (int device = part.device; device < part.device + numbering.size(*part.object); ++device) {
        devices.insert(device);
        keys_[device] = mix(keys_[device], places_.size());
      }
    });
    return entry->second;
  }

  /// A declaration names its instances, and what `with` makes of them, but not the declarations that build on it.
  bool names(const Value& written, const Candidate& on, Location at) {
    if (written.list() != nullptr)
      return std::ranges::any_of(written.list()->runs(),
                                 [&](const List::Run& run) { return names(run.value, on, at); });
    if (written.selection() != nullptr) return on.number < 0 || places(written, at).contains(on.number);
    if (const Choice* kind = written.choice(); kind != nullptr && (kind->name == "cpu" || kind->name == "accelerator"))
      return kind->name == kind_name(on.part.kind());
    const Object* named = written.object();
    if (named == nullptr || (named->kind() != Kind::Cpu && named->kind() != Kind::Accelerator))
      fail(Code::Type, at,
           text("a task runs on `cpu`, `accelerator`, a processor or parts of the system, but this is {}",
                describe(written)));
    for (const Object* layer = &on.part; layer != nullptr && layer->declaration() == on.part.declaration();
         layer = layer->base) {
      if (layer == named) return true;
    }
    return false;
  }

  passes::Binding& binding_;
  llvm::DenseMap<std::pair<const Object*, const Device*>, double> prices_;
  std::map<std::string, llvm::DenseSet<int>> places_;
  llvm::DenseMap<int, Hash> keys_;
};

bool has_file(Object& workload) { return !read<Value>(workload, "file").none(); }

}  // namespace

void check_tasks(passes::Binding& binding, Object& workload) {
  if (has_file(workload)) {
    for (const Definition definition : workload.home->members(workload)) {
      if (definition.member->sort == Member::Sort::Task)
        fail(Code::Duplicate, definition.member->at,
             text("`{}` has both a `file` and tasks of its own", workload.name()));
    }
    return;
  }
  const WrittenGraph graph = read_members(workload);
  const std::vector<Stock> stock = inventory(binding, workload, true);
  Pricing pricing(binding);
  for (int index = 0; index < graph.dag.size(); ++index) {
    Object* task = graph.tasks[index];
    if (task == nullptr || std::ranges::any_of(stock, [&](const Stock& sort) {
          return pricing.seconds(*task, {*sort.part, sort.device}) < kNever;
        }))
      continue;
    const std::string name = graph.dag.name(index);
    Object* op = read<Object*>(*task, "op");
    if (op == nullptr && read<Value>(*task, "time").none())
      fail(Code::MissingField, task->at, text("the task `{}` needs an `op` or a `time`", name));
    std::vector<std::string> sorts;
    sorts.reserve(stock.size());
    for (const Stock& sort : stock) sorts.push_back(text("`{}`", sort.device.name));
    const bool lacking = op != nullptr && std::ranges::none_of(stock, [&](const Stock& sort) {
                           return can_run(read_op(*op), sort.device);
                         });
    fail(lacking ? Code::Dtype : Code::Plan, task->at,
         text("no device can run the task `{}`: {} {}", name,
              lacking ? text("it needs {} and a memory, but there is only", dtype_name(dtype_of(read_op(*op))))
                      : "its `runs_on`, `time` and `op` allow none of",
              join(sorts, ", ", " and ")));
  }
}

Run run_tasks(const Request& request) {
  Object& workload = request.workload;
  const bool recorded = has_file(workload);
  const WrittenGraph graph = recorded ? read_workflow(workload, *request.options.data) : read_members(workload);
  Machine machine(request.binding, workload, request.options.boost, true);
  Pricing pricing(request.binding);
  for (Object* task : graph.tasks) {
    if (task != nullptr) pricing.notice(*task);
  }
  Platform platform(machine, [&](int number) { return pricing.key(number); });
  const auto is_cpu = [&](int number) { return machine.network().device(number).kind() == Kind::Cpu; };
  // A workflow was recorded on CPUs, and runs on them if there are any.
  const bool cpus_only = recorded && std::ranges::any_of(machine.processors(), is_cpu);
  const Problem problem = make_problem(
      graph.dag, platform,
      [&](int task, int sort) {
        const int number = platform.number(platform.members(sort).front());
        Object* written = graph.tasks[task];
        if (written == nullptr)
          return cpus_only && !is_cpu(number) ? kNever : graph.recorded[task] / machine.network().speed(number);
        const double seconds =
            pricing.seconds(*written, {machine.network().device(number), platform.device(sort), number});
        return read<Value>(*written, "time").none() ? seconds : seconds / machine.network().speed(number);
      },
      [&](int task) { return graph.tasks[task] != nullptr ? graph.tasks[task]->at : place_of(workload, "file"); });
  Run run = run_graph(request, problem, true);
  run.results.set("edge_count", graph.edges);
  return run;
}

}  // namespace xhs::runtime
