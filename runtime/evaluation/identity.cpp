// When two points of a space are one design: they have the same machine and the same workloads, and their goals,
// requirements and reports read the same values beside the results.
#include <algorithm>

#include "runtime/evaluation/evaluation.h"

namespace xhs::runtime {
namespace {

/// Whether it takes devices by their places or in the system's order.
bool depends_on_order(const AnyWorkload& workload) {
  const Workload& own = common(workload);
  const auto* served = std::get_if<ServingWorkload>(&workload);
  const auto* tasks = std::get_if<TasksWorkload>(&workload);
  return own.on || own.failed || own.slow ||
         (served != nullptr &&
          (served->plan.prefill.on || served->plan.decode.on || served->plan.decode.attention_on)) ||
         std::holds_alternative<TogetherWorkload>(workload) || std::holds_alternative<RlWorkload>(workload) ||
         (tasks != nullptr && !tasks->written.places.empty()) || std::holds_alternative<CollectiveWorkload>(workload) ||
         std::holds_alternative<TraceWorkload>(workload);
}

Hash with_value(Hash seed, const Value& value) {
  return value.number() != nullptr ? mix_rounded(seed, value.number()->value) : mix_text(seed, show_exactly(value));
}

/// What an expression reads, but for the results of the portfolio.
Hash with_inputs(Hash seed, const Expr& expr, const Scope* scope, Evaluator& evaluator) {
  if (expr.stage < Stage::Results) return with_value(seed, evaluator.evaluate(expr, scope));
  if (expr.op == Op::Global && expr.global->value != nullptr)
    return with_inputs(seed, *expr.global->value, nullptr, evaluator);
  if (expr.op == Op::Binary || expr.op == Op::Builtin || expr.op == Op::List || expr.op == Op::Negate ||
      expr.op == Op::Not) {
    for (const Expr* operand : expr.operands) seed = with_inputs(seed, *operand, scope, evaluator);
    return seed;
  }
  // Of anything else, every param that it reaches by another way than a workload.
  const Space& space = evaluator.space();
  std::vector<const Global*> named;
  std::vector<const Expr*> open = {&expr};
  while (!open.empty()) {
    const Expr* next = open.back();
    open.pop_back();
    walk(*next, [&](const Expr& inner) {
      if (inner.global == nullptr || std::ranges::count(space.portfolio, inner.global) > 0) return;
      if (inner.global->sort == Global::Sort::Let) {
        open.push_back(inner.global->value);
      } else {
        named.push_back(inner.global);
      }
    });
  }
  const std::vector<bool> reached =
      scope != nullptr ? std::vector(space.globals.size(), true) : reachable(space, named);
  for (const Global* param : space.params)
    seed = reached[param->index] ? with_value(seed, evaluator.global(*param)) : seed;
  return seed;
}

}  // namespace

std::optional<Hash> Evaluation::identity() {
  if (system() == nullptr) return std::nullopt;
  Hash hash = 0;
  const auto gather = [&] {
    bool ordered = false;
    for (const Global* global : space().portfolio) {
      const AnyWorkload& inputs = workload(*global);
      ordered = ordered || depends_on_order(inputs);
      hash = mix(hash, content_hash(inputs));
      for (const DataFile& file : data_files(*evaluator().global(*global).object())) hash = mix_text(hash, file.path);
    }
    hash = mix(hash, ordered ? content_hash(built_system().root) : machine_hash(built_system().root));
    for (const Goal& goal : space().goals) hash = with_inputs(hash, *goal.value, nullptr, evaluator());
    for (const Global* report : space().reports) hash = with_inputs(hash, *report->value, nullptr, evaluator());
    for (const passes::Pending& requirement : verdict().pending)
      hash = with_inputs(hash, *requirement.statement->operands[0], requirement.scope, evaluator());
    const Global* named_baseline = space().baseline;
    if (named_baseline != nullptr && named_baseline->value != nullptr)
      hash = with_value(hash, evaluator().global(*named_baseline));
    // Designs that are equal at the likeliest values may part at others.
    for (const Global* input : space().uncertain) hash = mix(hash, evaluator().has_read(*input) ? 1 : 0);
  };
  Diagnostics reported_later;
  try {
    return attempt(reported_later, gather) ? std::optional(hash) : std::nullopt;
  } catch (const NeedsResults&) {
    return std::nullopt;
  }
}

}  // namespace xhs::runtime
