// Inputs that change nothing, or more than their writer may think. Each draws a warning.
#pragma once

#include "passes/binding/binding.h"

namespace xhs::passes {

/// A quote in an `override` that reaches hardware with other parts than the declaration that it names.
void warn_of_wide_overrides(Binding& binding, Diagnostics& diagnostics);

/// An `override` of a declaration that no design is made from. The design must have been checked.
void warn_of_unused_overrides(Binding& binding, Diagnostics& diagnostics);

/// A field of the system's parts that neither xhsc nor an expression reads where it stands.
void warn_of_idle_fields(Binding& binding, Diagnostics& diagnostics);

/// A figure of a model that none of its layers reads.
void warn_of_idle_figures(Binding& binding, Object& model, Diagnostics& diagnostics);

}  // namespace xhs::passes
