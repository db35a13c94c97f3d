// The static legality pass: everything that can be decided about a design without simulating it.
#pragma once

#include "passes/binding/binding.h"

namespace xhs::passes {

/// A `require` that waits for results.
struct Pending {
  const Statement* statement = nullptr;
  const Scope* scope = nullptr;
  Object* owner = nullptr;  ///< the instance whose body holds it; null at the top level
};

struct Verdict {
  Diagnostics diagnostics;
  std::vector<Pending> pending;
  bool measurable = false;  ///< the system could be built far enough to have totals
};

/// Checks the system, the portfolio's inputs, the requirements and what the goals read of the hardware.
/// The top-level requirements do not bind a baseline.
Verdict check_legality(Binding& binding, bool baseline = false);

/// Checks what a spec declares and the design does not use: the baseline, models and other declarations.
void check_the_rest(Binding& binding, Diagnostics& diagnostics);

/// Each side of an `and` is a requirement of its own, so that one workload's miss does not hide another's.
std::vector<const Expr*> conjuncts(const Expr& condition);

/// Nothing if the requirement holds.
std::optional<Diagnostic> test_requirement(Evaluator& evaluator, const Pending& requirement);

/// Overrides and fields that change nothing. The design must have been found legal.
void warn_of_idle_inputs(Binding& binding, Diagnostics& diagnostics);

}  // namespace xhs::passes
