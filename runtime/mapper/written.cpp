#include "runtime/mapper/written.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>

#include <map>

#include "ir/data/workflow.h"
#include "ir/space/fields.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "runtime/cost/operation.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::mapper {
namespace {

class Reader {
 public:
  explicit Reader(Object& workload) : workload_(workload), evaluator_(*workload.home) {}

  WrittenGraph read() {
    for (const Definition definition : evaluator_.members(workload_)) {
      if (definition.member->sort == Member::Sort::Task) add_tasks(definition);
    }
    evaluator_.statements(workload_, Statement::Sort::Edge,
                          [&](const Statement& edge, const Scope* scope) { add_edge(edge, scope); });
    for (const auto& [task, ends] : collectives_) add_collective(*task, ends);
    if (graph_.dag.tasks.empty())
      throw Failure(fault_in(workload_, {}, Code::MissingField, text("`{}` has no tasks", workload_.name()),
                             "add `task` members, or a workflow as `file`"));
    graph_.dag.name = [names = std::move(names_)](int task) { return names[task]; };
    graph_.dag.close(place_of(workload_));
    return std::move(graph_);
  }

 private:
  struct Ends {
    std::string name;
    int kind = 0;
    llvm::SetVector<int> senders;
    llvm::SetVector<int> receivers;
  };

  int add_task(Object* task, std::string name, const Dag::Task& figures) {
    graph_.tasks.push_back(task);
    graph_.recorded.push_back(0);
    names_.push_back(std::move(name));
    return graph_.dag.add_task(figures);
  }

  void add_tasks(Definition definition) {
    const std::string& family = definition.member->name;
    const Value value = evaluator_.value_of(workload_, definition);
    const int kind = static_cast<int>(graph_.dag.kinds.size());
    graph_.dag.kinds.push_back(family);
    Count index = 0;
    for (const Value& item : value.list() != nullptr ? value.list()->values() : std::vector{value}) {
      Object& task = *item.object();
      std::string name = value.list() != nullptr ? text("{}[{}]", family, index++) : family;
      if (!ir::read<Value>(task, "collective").none()) {
        collectives_[&task] = {std::move(name), kind};
        continue;
      }
      numbers_[&task] =
          add_task(&task, std::move(name), {kind, working_bytes(task), ir::read<Bytes>(task, "holds").value});
    }
  }

  void collect(const Value& value, Location at, std::vector<Object*>& into) const {
    if (value.list() != nullptr) {
      for (const Value& item : value.list()->values()) collect(item, at, into);
    } else if (numbers_.contains(value.object()) || collectives_.contains(value.object())) {
      into.push_back(value.object());
    } else if (!value.none()) {
      fail(Code::Type, at,
           text("an edge joins tasks of its own workload, but this is {}",
                value.object() != nullptr ? "another's" : describe(value)));
    }
  }

  void add_edge(const Statement& edge, const Scope* scope) {
    std::vector<Object*> ends[2];
    for (const int end : {0, 1})
      collect(evaluator_.evaluate(*edge.operands[end], scope), edge.operands[end]->at, ends[end]);
    const double bytes =
        edge.operands[2] != nullptr ? convert<double>(evaluator_.evaluate(*edge.operands[2], scope)) : 0;
    if (bytes < 0) fail(Code::Range, edge.operands[2]->at, "an edge cannot carry less than 0 B");
    graph_.edges += count_of(ends[0]) * count_of(ends[1]);
    if (graph_.edges > limits::kMappedEdges)
      fail(Code::Limit, edge.at, text("a graph may have at most {} edges", grouped(limits::kMappedEdges)));
    for (Object* from : ends[0]) {
      int output = -1;
      for (Object* to : ends[1]) {
        const bool leaves = collectives_.contains(from);
        const bool enters = collectives_.contains(to);
        if (leaves && enters)
          fail(Code::Type, edge.at, "an edge cannot join two collectives", "put tasks between them");
        if ((leaves || enters) && bytes > 0)
          fail(Code::Duplicate, edge.operands[2]->at, "a collective's `size` says what its edges carry",
               "leave `carries` out");
        if (leaves) collectives_[from].receivers.insert(numbers_[to]);
        if (enters) collectives_[to].senders.insert(numbers_[from]);
        if (leaves || enters) continue;
        if (output < 0) output = graph_.dag.add_output(numbers_[from], bytes);
        graph_.dag.add_reader(output, numbers_[to]);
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
  void add_collective(Object& task, const Ends& ends) {
    const std::optional<Bytes> size = read_optional<Bytes>(task, "size");
    if (!size || ends.senders.empty() || ends.receivers.empty() || is_written(task, "op") || is_written(task, "time"))
      fail(Code::MissingField, task.at,
           text("the collective `{}` needs a `size`, edges from its senders and edges to its receivers, and no `op` or "
                "`time`",
                ends.name));
    const std::string_view op = ir::read<Choice>(task, "collective").name;
    const llvm::ArrayRef<int> senders = ends.senders.getArrayRef();
    const llvm::ArrayRef<int> receivers = ends.receivers.getArrayRef();
    if (op == "all_to_all" || op == "reduce_scatter")
      return exchange(senders, receivers, size->value / real(count_of(receivers)), false);
    if (op != "all_reduce") return exchange(senders, receivers, size->value / real(count_of(senders)), true);
    std::vector<int> sums;
    sums.reserve(senders.size());
    for (std::size_t i = 0; i < senders.size(); ++i)
      sums.push_back(add_task(nullptr, text("{}.sum[{}]", ends.name, i), {ends.kind}));
    exchange(senders, sums, size->value / real(count_of(sums)), false);
    exchange(sums, receivers, size->value / real(count_of(sums)), true);
  }

  /// A stream may pass over its bytes many times, so only other operations say what they need.
  static double working_bytes(Object& task) {
    if (const std::optional<Bytes> stated = read_optional<Bytes>(task, "memory")) return stated->value;
    Object* op = ir::read<Object*>(task, "op");
    return op != nullptr ? operand_bytes(read_op(*op)).value : 0;
  }

  Object& workload_;
  Evaluator& evaluator_;
  WrittenGraph graph_;
  std::vector<std::string> names_;
  llvm::DenseMap<Object*, int> numbers_;
  llvm::MapVector<Object*, Ends> collectives_;
};

}  // namespace

WrittenGraph read_members(Object& workload) { return Reader(workload).read(); }

WrittenGraph read_workflow(Object& workload, DataSource& data) {
  const Location at = place_of(workload, "file");
  const std::shared_ptr<const Workflow> workflow = data.workflow(data_path(workload, "file"), at);
  WrittenGraph graph{.tasks = std::vector<Object*>(workflow->steps.size())};
  llvm::StringMap<int> kinds;
  for (const Workflow::Step& step : workflow->steps) {
    const auto [kind, added] = kinds.try_emplace(step.kind, static_cast<int>(kinds.size()));
    if (added) graph.dag.kinds.push_back(step.kind);
    graph.dag.add_task({kind->second, step.memory.value});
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
  graph.dag.close(at);
  return graph;
}

}  // namespace xhs::runtime::mapper
