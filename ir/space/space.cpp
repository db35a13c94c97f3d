#include "ir/space/space.h"
#include <algorithm>

namespace xhs::inline ir {
namespace {

using Visit = std::function<void(const Expr&)>;

void walk_each(const std::vector<const Expr*>& expressions, const Visit& visit, bool in_requirements) {
  for (const Expr* expr : expressions) {
    if (expr != nullptr) walk(*expr, visit, in_requirements);
  }
}

void walk_body(const Body& body, const Visit& visit, bool in_requirements) {
  for (const Member& member : body.members) {
    walk_each({member.guard, member.count, member.value}, visit, in_requirements);
    walk_each(member.over, visit, in_requirements);
  }
  for (const Statement& statement : body.statements) walk(statement, visit, in_requirements);
}

}  // namespace

std::string_view stage_name(Stage stage) {
  constexpr std::string_view kNames[] = {"constant", "params", "structure", "totals", "results"};
  return kNames[static_cast<int>(stage)];
}

void walk(const Expr& expr, const Visit& visit, bool in_requirements) {
  visit(expr);
  walk_each(expr.operands, visit, in_requirements);
  if (expr.op == Op::With) walk_body(*expr.body, visit, in_requirements);
}

void walk(const Statement& statement, const Visit& visit, bool in_requirements) {
  if (statement.sort == Statement::Sort::Require && !in_requirements) return;
  walk_each(statement.operands, visit, in_requirements);
  for (const Statement& nested : statement.nested) walk(nested, visit, in_requirements);
}

void walk(const Global& global, const Visit& visit, bool in_requirements) {
  for (const Variable* parameter : global.parameters) walk_each({parameter->fallback}, visit, in_requirements);
  walk_each({global.count, global.value, global.domain}, visit, in_requirements);
  if (global.body != nullptr) walk_body(*global.body, visit, in_requirements);
  for (const Body* body : global.overrides) walk_body(*body, visit, in_requirements);
}

bool Variable::nullable() const {
  return type.is(Type::Tag::Object) || type.is(Type::Tag::Choice) ||
         (fallback != nullptr && fallback->type.is(Type::Tag::None));
}

bool Global::callable() const {
  return std::ranges::all_of(parameters, [](const Variable* parameter) { return parameter->fallback != nullptr; });
}

std::vector<bool> reachable(const Space& space, std::vector<const Global*> from) {
  std::vector<bool> reached(space.globals.size());
  const Visit follow = [&](const Expr& expr) {
    if (expr.global != nullptr) from.push_back(expr.global);
  };
  while (!from.empty()) {
    const Global* global = from.back();
    from.pop_back();
    if (global == nullptr || reached[global->index]) continue;
    reached[global->index] = true;
    walk(*global, follow);
    if (const auto pin = space.pinned.find(global); pin != space.pinned.end()) walk(*pin->second, follow);
  }
  return reached;
}

}  // namespace xhs::inline ir
