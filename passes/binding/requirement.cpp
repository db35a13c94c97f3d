// requirement: the user's own `require`, with the arithmetic that failed.
#include "ir/support/units.h"
#include "passes/binding/legality.h"

namespace xhs::passes {
namespace {

/// The first side of an `and` that does not hold.
const Expr* culprit(Evaluator& evaluator, const Expr& condition, const Scope* scope) {
  if (condition.op != Op::Binary || condition.name != "and") return &condition;
  return culprit(evaluator, *condition.operands[evaluator.holds(*condition.operands[0], scope) ? 1 : 0], scope);
}

}  // namespace

std::vector<const Expr*> conjuncts(const Expr& condition) {
  std::vector<const Expr*> all = {&condition};
  for (std::size_t i = 0; i < all.size();) {
    const Expr& each = *all[i];
    if (each.op != Op::Binary || each.name != "and") {
      ++i;
      continue;
    }
    all[i] = each.operands[0];
    all.push_back(each.operands[1]);
  }
  return all;
}

std::optional<Diagnostic> test_requirement(Evaluator& evaluator, const Pending& requirement) {
  const Statement& statement = *requirement.statement;
  const Expr& condition = *statement.operands[0];
  if (evaluator.holds(condition, requirement.scope)) return std::nullopt;

  Diagnostic fault{Code::Requirement, statement.at};
  fault.rule = text("{}{}", condition.at.text(), statement.why.empty() ? "" : text(" ({})", statement.why));
  fault.message =
      text("`{}` does not hold{}", condition.at.text(), statement.why.empty() ? "" : text(" ({})", statement.why));
  if (requirement.owner != nullptr) fault.notes = requirement.owner->chain();
  const Expr& failed = *culprit(evaluator, condition, requirement.scope);
  if (failed.op != Op::Binary || failed.name == "or") return fault;
  const Value left = evaluator.evaluate(*failed.operands[0], requirement.scope);
  const Value right = evaluator.evaluate(*failed.operands[1], requirement.scope);
  const bool alike = show(left) == show(right) && !equal(left, right);  // four digits would hide the difference
  std::vector<std::string> facts;
  for (int side = 0; side < 2; ++side) {
    const Value& value = side == 0 ? left : right;
    if (failed.operands[side]->op != Op::Literal)
      facts.push_back(text("`{}` is {}", failed.operands[side]->at.text(), alike ? show_exactly(value) : show(value)));
  }
  if (!facts.empty()) fault.message += ": " + join(facts, " and ");
  if (left.number() != nullptr && right.number() != nullptr && !equal(left, right)) {
    const double gap = left.number()->value - right.number()->value;
    fault.message += text(", {} too {}", show(std::abs(gap), left.number()->dimension), gap > 0 ? "much" : "little");
    fault.excess = right.number()->value != 0 ? std::abs(gap / right.number()->value) : 1;
  }
  return fault;
}

}  // namespace xhs::passes
