// Checks the invariants that the evaluator relies on.
#include <algorithm>

#include "ir/space/schema.h"
#include "ir/space/space.h"
#include "ir/support/text.h"

namespace xhs::inline ir {
namespace {

bool well_formed(const Expr& expr) {
  const std::size_t count = expr.operands.size();
  const bool complete = std::ranges::count(expr.operands, nullptr) == 0;
  switch (expr.op) {
    case Op::Error: return false;
    case Op::Literal: return count == 0;
    case Op::List: return complete && expr.type.is(Type::Tag::List);
    case Op::Map: return complete && count % 2 == 0;
    case Op::Comprehension: return count == 3 && expr.variable != nullptr && expr.operands[0] && expr.operands[2];
    case Op::Range: return count == 3 && expr.operands[0] && expr.operands[1];
    case Op::Negate:
    case Op::Not: return complete && count == 1;
    case Op::Binary:
    case Op::Index: return complete && count == 2;
    case Op::If: return complete && count == 3;
    case Op::Variable: return expr.variable != nullptr;
    case Op::Global: return expr.global != nullptr && expr.global->body == nullptr;
    case Op::Member:
    case Op::Super: return expr.body != nullptr;
    case Op::Field: return complete && (count == 1 || count == 2) && !expr.name.empty();
    case Op::Construct: return expr.schema != nullptr && count <= expr.schema->fields.size();
    case Op::Builtin: return complete && expr.builtin != nullptr;
    case Op::With: return complete && count == 1 && expr.body != nullptr;
    case Op::Call:
      if (expr.global == nullptr || count != expr.global->parameters.size()) return false;
      for (std::size_t i = 0; i < count; ++i) {
        if (expr.operands[i] == nullptr && expr.global->parameters[i]->fallback == nullptr) return false;
      }
      return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> verify(const Space& space) {
  std::vector<std::string> faults;
  const auto check = [&](const Expr& expr) {
    if (!well_formed(expr)) faults.push_back(text("{}: malformed expression", expr.at.where()));
    if (expr.type.is(Type::Tag::Error)) faults.push_back(text("{}: untyped expression", expr.at.where()));
    for (const Expr* operand : expr.operands) {
      if (operand != nullptr && operand->stage > expr.stage)
        faults.push_back(text("{}: an operand is of a later stage", expr.at.where()));
    }
  };
  for (const Global& global : space.globals) walk(global, check);
  for (const Statement& requirement : space.requirements) walk(requirement, check);
  for (const Goal& goal : space.goals) walk(*goal.value, check);
  return faults;
}

}  // namespace xhs::inline ir
