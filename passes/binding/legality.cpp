#include "passes/binding/legality.h"

#include <algorithm>
#include <set>

#include "passes/binding/idle_inputs.h"
#include "passes/rules/rules.h"

namespace xhs::passes {
namespace {

/// Runs `step`, which may stop early because it reads results.
template <class Step>
bool as_far_as_known(Diagnostics& diagnostics, Step step) {
  try {
    return attempt(diagnostics, step);
  } catch (const NeedsResults&) {
    return true;
  }
}

/// Applies every rule to one machine. False if it has no totals.
bool check_machine(Binding& binding, const Global& machine, ObjectSet& instances, Diagnostics& diagnostics) {
  const Part* system = nullptr;
  try {
    std::vector<Object*> hardware;
    bool sound = attempt(diagnostics, [&] { hardware = instances_in(*binding.evaluator().global(machine).object()); });
    for (Object* instance : hardware) {
      sound &= attempt(diagnostics, [&] { force_fields(*instance, instances); });
      if (is_container(*instance)) sound &= attempt(diagnostics, [&] { force_wiring(*instance, instances); });
    }
    if (sound) attempt(diagnostics, [&] { system = &bind_part(*hardware.back()); });
  } catch (const NeedsResults& needed) {
    diagnostics.add(
        {Code::Cycle, needed.at,
         text("`{0}` depends on itself: {0} -> results of {1} -> {0}", machine.name, needed.workload->name())});
    return false;
  }
  bool measurable = false;
  if (system != nullptr) attempt(diagnostics, [&] { measurable = inspect(*system, binding.totals(), diagnostics); });
  return measurable;
}

void check_requirements(Binding& binding, const ObjectSet& instances, bool top_level, Verdict& verdict) {
  Evaluator& evaluator = binding.evaluator();
  Object* owner = nullptr;
  const Evaluator::StatementVisit visit = [&](const Statement& statement, const Scope* scope) {
    const Pending requirement{&statement, scope, owner};
    try {
      attempt(verdict.diagnostics, [&] {
        if (std::optional<Diagnostic> fault = test_requirement(evaluator, requirement))
          verdict.diagnostics.add(std::move(*fault));
      });
    } catch (const NeedsResults&) {
      verdict.pending.push_back(requirement);
    }
  };
  const auto guarded = [&](auto step) {
    try {
      attempt(verdict.diagnostics, step);
    } catch (const NeedsResults& needed) {
      verdict.diagnostics.add({Code::Type, needed.at, "the head of a `for` or `if` block cannot read results",
                               "write `require not CONDITION or ...`"});
    }
  };
  for (Object* instance : instances) {
    owner = instance;
    guarded([&] { instance->home->statements(*instance, Statement::Sort::Require, visit); });
  }
  owner = nullptr;
  if (top_level)
    guarded([&] { evaluator.statements(binding.space().requirements, nullptr, Statement::Sort::Require, visit); });
}

/// Evaluates the parts of an expression that read no results, so that a fault in one shows before any simulation.
void probe(Evaluator& evaluator, const Expr& expr, std::set<const Expr*>& seen, Diagnostics& diagnostics) {
  if (!seen.insert(&expr).second) return;
  if (expr.stage < Stage::Results) {
    as_far_as_known(diagnostics, [&] { evaluator.evaluate(expr); });
  } else if (expr.op == Op::Global && expr.global->value != nullptr) {
    probe(evaluator, *expr.global->value, seen, diagnostics);
  } else if (expr.op == Op::Binary ? expr.name != "and" && expr.name != "or"
                                   : expr.op == Op::Builtin || expr.op == Op::List || expr.op == Op::Negate) {
    for (const Expr* operand : expr.operands) probe(evaluator, *operand, seen, diagnostics);
  }
}

}  // namespace

Verdict check_legality(Binding& binding, bool baseline) {
  const Space& space = binding.space();
  Evaluator& evaluator = binding.evaluator();
  Verdict verdict;
  ObjectSet instances;
  for (const Global* param : space.params) as_far_as_known(verdict.diagnostics, [&] { evaluator.global(*param); });
  verdict.measurable = space.system != nullptr && check_machine(binding, *space.system, instances, verdict.diagnostics);
  for (const Global* workload : space.portfolio) {
    as_far_as_known(verdict.diagnostics, [&] { force_fields(*evaluator.global(*workload).object(), instances); });
  }
  for (Object* instance : instances) {
    if (instance->kind() == Kind::Model && !verdict.diagnostics.failed())
      attempt(verdict.diagnostics, [&] { bind_model(*instance); });
  }
  // A requirement often says why the machine could not be built, so those inside templates are tried in any case.
  const bool top_level = !baseline && (verdict.measurable || space.system == nullptr);
  check_requirements(binding, instances, top_level, verdict);
  if (!top_level) return verdict;
  if (verdict.measurable) attempt(verdict.diagnostics, [&] { warn_of_wide_overrides(binding, verdict.diagnostics); });
  std::set<const Expr*> seen;
  for (const Goal& goal : space.goals) probe(evaluator, *goal.value, seen, verdict.diagnostics);
  for (const Pending& requirement : verdict.pending) {
    if (requirement.scope == nullptr) probe(evaluator, *requirement.statement->operands[0], seen, verdict.diagnostics);
  }
  return verdict;
}

void check_the_rest(Binding& binding, Diagnostics& diagnostics) {
  const Space& space = binding.space();
  Evaluator& evaluator = binding.evaluator();
  Verdict verdict;
  ObjectSet instances;
  if (space.baseline != nullptr && space.baseline->value != nullptr)
    check_machine(binding, *space.baseline, instances, verdict.diagnostics);
  check_requirements(binding, instances, false, verdict);
  diagnostics.add(verdict.diagnostics);

  std::vector<bool> used(space.globals.size());
  for (const Global& global : space.globals) {
    walk(global, [&](const Expr& expr) {
      if (expr.global != nullptr) used[expr.global->index] = true;
    });
  }
  for (const Global& global : space.globals) {
    if (global.sort == Global::Sort::Uncertain) {
      as_far_as_known(diagnostics, [&] { evaluator.belief(global); });
    } else if (global.domain != nullptr) {
      as_far_as_known(diagnostics, [&] { evaluator.domain(global); });
    }

    if (!global.root || used[global.index] || !global.callable() ||
        (global.sort != Global::Sort::Declaration && global.sort != Global::Sort::Let))
      continue;
    as_far_as_known(diagnostics, [&] {
      Object* object = evaluator.global(global).object();
      if (object == nullptr) return;
      force_fields(*object, instances);
      if (object->kind() == Kind::Model) bind_model(*object);
    });
  }
}

void warn_of_idle_inputs(Binding& binding, Diagnostics& diagnostics) {
  if (binding.space().system == nullptr) return;
  warn_of_unused_overrides(binding, diagnostics);
  warn_of_idle_fields(binding, diagnostics);
  for (const Global& global : binding.space().globals) {
    if (!global.root || !global.callable() || global.sort != Global::Sort::Declaration) continue;
    Diagnostics reported_elsewhere;
    as_far_as_known(reported_elsewhere, [&] {
      Object* object = binding.evaluator().global(global).object();
      if (object != nullptr && object->kind() == Kind::Model) warn_of_idle_figures(binding, *object, diagnostics);
    });
  }
}

}  // namespace xhs::passes
