// What the runtime found, as the result tree that JSON and CSV are written from. docs/command.md lists the keys.
#pragma once

#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/sensitivity.h"

namespace xhs::tools {

inline constexpr int kResultFormat = 1;

List describe_diagnostics(const Diagnostics& diagnostics);
List describe_unchecked(const std::vector<const Statement*>& requirements);
/// Each model that the root file declares or imports by name.
Map describe_models(passes::Binding& binding);
Map describe_point(const runtime::Outcome& outcome);
Map describe_exploration(const Space& space, const runtime::Exploration& exploration, const runtime::Outcome* baseline);
Map describe_sensitivity(const runtime::Sensitivity& sensitivity);

}  // namespace xhs::tools
