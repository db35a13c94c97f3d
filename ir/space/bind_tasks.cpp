// Binding the `task` and `edge` members of a workload.
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>

#include "ir/space/bind.h"
#include "ir/space/operators.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

/// A declaration names its instances, and what `with` makes of them, but not the declarations that build on it.
bool is_named_by(const Object& processor, const Object& named) {
  for (const Object* layer = &processor; layer != nullptr && layer->declaration() == processor.declaration();
       layer = layer->base) {
    if (layer == &named) return true;
  }
  return false;
}

Time duration(const Value& time, Location at) {
  if (time.number() == nullptr || time.number()->dimension != Time::kDimension || time.number()->value < 0) {
    fail(
        Code::Type, at,
        text("a task's `time` must be a Time from 0, or a map from devices to such times, but this is {}", show(time)));
  }
  return {time.number()->value};
}

class TaskBinder {
 public:
  explicit TaskBinder(Object& workload)
      : workload_(workload),
        evaluator_(*workload.home),
        system_(*evaluator_.global(*evaluator_.space().system).object()),
        hardware_(instances_in(system_)) {}

  WrittenTasks bind() {
    for (const Definition definition : evaluator_.members(workload_)) {
      if (definition.member->sort == Member::Sort::Task) add_family(definition);
    }
    evaluator_.statements(workload_, Statement::Sort::Edge,
                          [&](const Statement& edge, const Scope* scope) { add_edges(edge, scope); });
    return std::move(graph_);
  }

 private:
  void add_family(Definition definition) {
    const std::string& family = definition.member->name;
    if (!read<Value>(workload_, "file").none()) {
      fail(Code::Duplicate, definition.member->at,
           text("`{}` has both a `file` and tasks of its own", workload_.name()));
    }
    graph_.families.push_back(family);
    const Value value = evaluator_.value_of(workload_, definition);
    if (value.list() == nullptr) return add_task(*value.object(), family);
    Count index = 0;
    for (const Value& item : value.list()->values()) add_task(*item.object(), text("{}[{}]", family, index++));
  }

  void add_task(Object& instance, std::string name) {
    numbers_[&instance] = static_cast<int>(graph_.tasks.size());
    WrittenTask task{std::move(name), static_cast<int>(graph_.families.size()) - 1, instance.at};
    read_fields(instance.schema->fields, &task, &instance);
    if (const auto allowed = read<Value>(instance, "runs_on"); !allowed.none())
      add_processors(allowed, place_of(instance, "runs_on"), task.runs_on.emplace());
    if (const auto time = read<Value>(instance, "time"); !time.none())
      task.times = times_of(time, place_of(instance, "time"));
    graph_.tasks.push_back(std::move(task));
  }

  std::vector<MeasuredTime> times_of(const Value& written, Location at) {
    if (written.map() == nullptr) return {{{.cpus = true, .accelerators = true}, duration(written, at)}};
    std::vector<MeasuredTime> times;
    for (const auto& [processors, time] : written.map()->entries())
      add_processors(processors, at, times.emplace_back(ProcessorSet{}, duration(time, at)).on);
    return times;
  }

  void add_processors(const Value& written, Location at, ProcessorSet& into) {
    const std::string_view keyword = written.choice() != nullptr ? written.choice()->name : "";
    if (written.list() != nullptr) {
      for (const List::Run& run : written.list()->runs()) add_processors(run.value, at, into);
    } else if (written.selection() != nullptr) {
      into.places.push_back(number_of(places_in(system_, written, at)));
    } else if (keyword == "cpu") {
      into.cpus = true;
    } else if (keyword == "accelerator") {
      into.accelerators = true;
    } else if (written.object() != nullptr && among(written.object()->kind(), kProcessors)) {
      for (Object* part : hardware_) {
        if (is_named_by(*part, *written.object())) into.parts.push_back(&bind_part(*part));
      }
    } else {
      fail(Code::Type, at,
           text("a task runs on `cpu`, `accelerator`, a processor or parts of the system, but this is {}",
                describe(written)));
    }
  }

  int number_of(const Pattern& places) {
    const auto [entry, added] = places_.try_emplace(show(places), static_cast<int>(graph_.places.size()));
    if (added) graph_.places.push_back(bind_places(places));
    return entry->second;
  }

  void collect(const Value& value, Location at, std::vector<int>& into) const {
    if (value.list() != nullptr) {
      for (const Value& item : value.list()->values()) collect(item, at, into);
    } else if (const auto known = numbers_.find(value.object()); known != numbers_.end()) {
      into.push_back(known->second);
    } else if (!value.none()) {
      fail(Code::Type, at,
           text("an edge joins tasks of its own workload, but this is {}",
                value.object() != nullptr ? "another's" : describe(value)));
    }
  }

  void add_edges(const Statement& statement, const Scope* scope) {
    const Expr* carries = statement.operands[2];
    WrittenEdges edges;
    collect(evaluator_.evaluate(*statement.operands[0], scope), statement.operands[0]->at, edges.from);
    collect(evaluator_.evaluate(*statement.operands[1], scope), statement.operands[1]->at, edges.to);
    if (carries != nullptr) {
      edges.carries = convert<Bytes>(evaluator_.evaluate(*carries, scope));
      if (edges.carries < Bytes{}) fail(Code::Range, carries->at, "an edge cannot carry less than 0 B");
    }
    graph_.pairs += count_of(edges.from) * count_of(edges.to);
    if (graph_.pairs > limits::kMappedEdges)
      fail(Code::Limit, statement.at, text("a graph may have at most {} edges", grouped(limits::kMappedEdges)));
    if (edges.from.empty() || edges.to.empty()) return;
    const auto is_collective = [&](int task) { return graph_.tasks[task].collective.has_value(); };
    const bool leaves = std::ranges::any_of(edges.from, is_collective);
    const bool enters = std::ranges::any_of(edges.to, is_collective);
    if (leaves && enters)
      fail(Code::Type, statement.at, "an edge cannot join two collectives", "put tasks between them");
    if ((leaves || enters) && carries != nullptr && edges.carries > Bytes{})
      fail(Code::Duplicate, carries->at, "a collective's `size` says what its edges carry", "leave `carries` out");
    graph_.edges.push_back(std::move(edges));
  }

  Object& workload_;
  Evaluator& evaluator_;
  Object& system_;
  std::vector<Object*> hardware_;
  WrittenTasks graph_;
  llvm::DenseMap<const Object*, int> numbers_;
  llvm::StringMap<int> places_;
};

}  // namespace

WrittenTasks bind_tasks(Object& workload) { return TaskBinder(workload).bind(); }

}  // namespace xhs::inline ir
