// The order of work, and what the other files share.
#include "frontend/check/checker.h"

#include <algorithm>
#include <utility>

namespace xhs::frontend {
namespace {

/// A workload that the root file imports by name joins its portfolio, unless one there is built on it.
void add_imported_workloads(Space& space) {
  std::vector<const Global*> bases;
  for (const Global* own : space.portfolio) {
    if (own->value != nullptr) walk(*own->value, [&](const Expr& base) { bases.push_back(base.global); });
  }
  const std::vector<bool> built_on = reachable(space, bases);
  for (const Global& global : space.globals) {
    const bool is_workload = global.sort == Global::Sort::Declaration && global.parameters.empty() &&
                             global.type.is(Type::Tag::Object) && global.type.kinds == only(Kind::Workload);
    if (is_workload && global.listed && !global.root && !built_on[global.index] &&
        std::ranges::count(space.portfolio, global.name, &Global::name) == 0)
      space.portfolio.push_back(&global);
  }
}

}  // namespace

void Checker::run(const std::string& path, std::string content, const std::vector<std::string>& settings) {
  Module& root = load(path, std::move(content), false);
  for (const std::string& setting : settings) read_setting(root, setting);
  if (space_.system != nullptr && space_.baseline == nullptr) {
    Global& baseline = space_.globals.emplace_back(Global::Sort::Baseline, "baseline", space_.system->at);
    baseline.index = static_cast<int>(space_.globals.size()) - 1;
    baseline.type = Type::object(kHardware);
    baseline.root = true;
    space_.baseline = &baseline;
    root.names.try_emplace("baseline", Symbol{&baseline});
  }
  for (Module& module : modules_) {
    for (const syntax::Member& member : module.syntax.members) {
      if (member.sort == syntax::Member::Sort::Override) lower_override(module, member);
    }
  }
  for (Module& module : modules_) {
    for (const syntax::Member& member : module.syntax.members) lower_root_member(module, member);
  }
  for (; !queue_.empty(); queue_.pop_front()) need(queue_.front(), {});
  add_imported_workloads(space_);
  order_and_stage();
}

void Checker::later(const void* key, std::string_view name, std::function<void()> lower, bool queued) {
  tasks_[key] = {name, std::move(lower)};
  if (queued) queue_.push_back(key);
}

bool Checker::need(const void* key, Location at) {
  const auto found = tasks_.find(key);
  if (found == tasks_.end() || found->second.done) return true;
  Task& task = found->second;
  if (task.running) {
    std::string chain;
    for (auto step = std::ranges::find(running_, key); step != running_.end(); ++step)
      chain += text("{} -> ", tasks_[*step].name);
    error(Code::Cycle, at, text("`{}` depends on itself: {}{}", task.name, chain, task.name));
    return false;
  }
  task.running = true;
  running_.push_back(key);
  const bool outer_setting = std::exchange(in_setting_, false);
  task.lower();
  in_setting_ = outer_setting;
  running_.pop_back();
  task.done = true;
  return true;
}

Expr& Checker::make(Op op, Type type, Location at, std::vector<const Expr*> operands) {
  return space_.expressions.emplace_back(op, std::move(type), Stage::Constant, at, std::move(operands));
}

const Expr* Checker::literal(Value value, Type type, Location at) {
  Expr& expr = make(Op::Literal, std::move(type), at);
  expr.literal = std::move(value);
  return &expr;
}

const Expr* Checker::bare(const Schema& schema, Location at) {
  Expr& expr = make(Op::Construct, Type::object(schema), at);
  expr.schema = &schema;
  return &expr;
}

const Expr* Checker::error(Code code, Location at, std::string message, std::string help) {
  diagnostics_.add({code, at, std::move(message), std::move(help)});
  return &make(Op::Error, {}, at);
}

const Context* Checker::with_variable(const Context* outer, const syntax::Name& name, Type type, bool loop) {
  return enter({outer->module, outer, &space_.variables.emplace_back(name.text, name.at, std::move(type)), loop});
}

const Member* find_member(const Body* body, std::string_view name) {
  for (; body != nullptr; body = body->base) {
    if (const Member* found = body->find(name)) return found;
  }
  return nullptr;
}

bool shadows(const Body* body, const Field& field) {
  for (; field.later && body != nullptr; body = body->base) {
    if (const Member* found = body->find(field.name); found != nullptr && !found->sets_field()) return true;
  }
  return false;
}

std::vector<const Schema*> schemas_of(const Type& type) {
  if (type.schema != nullptr) return {type.schema};
  const Kinds kinds = type.is(Type::Tag::Port) ? only(Kind::Protocol) : type.open() ? ~Kinds{0} : type.kinds;
  std::vector<const Schema*> found;
  std::ranges::copy_if(all_schemas(), std::back_inserter(found),
                       [&](const Schema* schema) { return among(schema->kind, kinds); });
  return found;
}

}  // namespace xhs::frontend
