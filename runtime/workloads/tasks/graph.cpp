#include "runtime/workloads/tasks/graph.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>

#include <map>

#include "ir/data/workflow.h"
#include "runtime/cost/operation.h"

namespace xhs::runtime::mapper {
namespace {

class GraphBuilder {
 public:
  explicit GraphBuilder(const TasksWorkload& workload) : workload_(workload), written_(workload.written) {}

  WrittenGraph build() {
    graph_.dag.kinds = written_.families;
    graph_.edges = written_.pairs;
    for (const WrittenTask& task : written_.tasks) {
      if (task.collective) collectives_[static_cast<int>(numbers_.size())];
      numbers_.push_back(
          task.collective ? -1 : add_task(&task, task.name, {task.family, working_bytes(task), task.holds.value}));
    }
    for (const WrittenEdges& edges : written_.edges) add_edges(edges);
    for (const auto& [task, ends] : collectives_) add_collective(written_.tasks[task], ends);
    if (graph_.dag.tasks.empty())
      throw Failure(fault_in(workload_, Code::MissingField, text("`{}` has no tasks", workload_.name),
                             "add `task` members, or a workflow as `file`"));
    graph_.dag.name = [names = std::move(names_)](int task) { return names[task]; };
    graph_.dag.close(workload_.origin.at);
    return std::move(graph_);
  }

 private:
  struct Ends {
    llvm::SetVector<int> senders;
    llvm::SetVector<int> receivers;
  };

  int add_task(const WrittenTask* task, std::string name, const Dag::Task& figures) {
    graph_.tasks.push_back(task);
    graph_.recorded.push_back(0);
    names_.push_back(std::move(name));
    return graph_.dag.add_task(figures);
  }

  void add_edges(const WrittenEdges& edges) {
    for (const int from : edges.from) {
      int output = -1;
      for (const int to : edges.to) {
        if (numbers_[from] < 0) {
          collectives_[from].receivers.insert(numbers_[to]);
        } else if (numbers_[to] < 0) {
          collectives_[to].senders.insert(numbers_[from]);
        } else {
          if (output < 0) output = graph_.dag.add_output(numbers_[from], edges.carries.value);
          graph_.dag.add_reader(output, numbers_[to]);
        }
      }
    }
  }

  /// Each sender has a piece for each receiver, or one piece for all.
  void exchange(llvm::ArrayRef<int> senders, llvm::ArrayRef<int> receivers, double bytes, bool same_for_all) {
    for (const int sender : senders) {
      int output = -1;
      for (const int receiver : receivers) {
        if (output < 0 || !same_for_all) output = graph_.dag.add_output(sender, bytes);
        graph_.dag.add_reader(output, receiver);
      }
    }
  }

  /// A collective becomes direct transfers, so that the mapper sees what each placement costs.
  void add_collective(const WrittenTask& task, const Ends& ends) {
    const std::optional<Bytes> size = task.size;
    if (!size || ends.senders.empty() || ends.receivers.empty() || task.op || !task.times.empty())
      fail(Code::MissingField, task.at,
           text("the collective `{}` needs a `size`, edges from its senders and edges to its receivers, and no `op` or "
                "`time`",
                task.name));
    const std::optional<Collective> op = task.collective;
    const llvm::ArrayRef<int> senders = ends.senders.getArrayRef();
    const llvm::ArrayRef<int> receivers = ends.receivers.getArrayRef();
    Dag::Exchange whole{*op, *size, senders.vec(), receivers.vec(), {}, static_cast<int>(graph_.dag.outputs.size())};
    if (op == Collective::AllToAll || op == Collective::ReduceScatter) {
      exchange(senders, receivers, size->value / real(count_of(receivers)), false);
    } else if (op != Collective::AllReduce) {
      exchange(senders, receivers, size->value / real(count_of(senders)), true);
    } else {
      for (std::size_t i = 0; i < senders.size(); ++i)
        whole.sums.push_back(add_task(nullptr, text("{}.sum[{}]", task.name, i), {task.family}));
      exchange(senders, whole.sums, size->value / real(count_of(senders)), false);
      exchange(whole.sums, receivers, size->value / real(count_of(senders)), true);
    }
    whole.end_output = static_cast<int>(graph_.dag.outputs.size());
    graph_.dag.exchanges.push_back(std::move(whole));
  }

  /// A stream may pass over its bytes many times, so only other operations say what they need.
  static double working_bytes(const WrittenTask& task) {
    return task.memory.value_or(task.op ? operand_bytes(lower(*task.op)) : Bytes{}).value;
  }

  const TasksWorkload& workload_;
  const WrittenTasks& written_;
  WrittenGraph graph_;
  std::vector<std::string> names_;
  std::vector<int> numbers_;  ///< in the graph, by written task; -1 for a collective
  std::map<int, Ends> collectives_;
};

}  // namespace

WrittenGraph graph_of_members(const TasksWorkload& workload) { return GraphBuilder(workload).build(); }

WrittenGraph graph_of_workflow(const DataFile& source, DataSource& data) {
  const std::shared_ptr<const Workflow> workflow = data.workflow(source.path, source.at);
  WrittenGraph graph{.tasks = std::vector<const WrittenTask*>(workflow->steps.size())};
  llvm::StringMap<int> kinds;
  for (const Workflow::Step& step : workflow->steps) {
    const auto [kind, added] = kinds.try_emplace(step.kind, static_cast<int>(kinds.size()));
    if (added) graph.dag.kinds.push_back(step.kind);
    graph.dag.add_task({.kind = kind->second, .working = step.memory.value, .cores = step.cores});
    graph.recorded.push_back(step.runtime.value);
  }
  llvm::DenseSet<std::pair<int, int>> pairs;
  for (const Workflow::File& file : workflow->files) {
    const int output = graph.dag.add_output(file.writer, file.size.value);
    for (const int reader : file.readers) {
      graph.dag.add_reader(output, reader);
      pairs.insert({file.writer, reader});
    }
  }
  graph.edges = pairs.size();
  graph.dag.name = [workflow](int task) { return workflow->steps[task].name; };
  graph.dag.close(source.at);
  return graph;
}

}  // namespace xhs::runtime::mapper
