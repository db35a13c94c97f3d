// What the runtime found, as the result tree that JSON and CSV are written from. docs/command.md lists the keys.
#pragma once

#include "driver/diff.h"
#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/sensitivity.h"

namespace xhs::tools {

inline constexpr int kResultFormat = 1;

List describe_diagnostics(const Diagnostics& diagnostics);
std::string message_with_help(const Diagnostic& fault);
/// A path that is not absolute is its own URI.
std::string uri_of(const std::string& path);
List describe_unchecked(const std::vector<const Statement*>& requirements);
/// Each model that the root file declares or imports by name.
Map describe_models(passes::Binding& binding);
/// The value of each uncertain input in this design: its likeliest, or what `--set` gave.
Map describe_uncertain(passes::Binding& binding);
/// The version, the hashes of the model and the library, and each input with its SHA-256.
Map describe_provenance(const std::vector<driver::Input>& inputs);
Map describe_changes(const driver::Changes& changes);
/// Empty if it could not be built. A total that is only partly known is `none`, and is under `partial`.
Map describe_system(const runtime::Outcome& outcome);
Map describe_workloads(const runtime::Outcome& outcome);
Map describe_point(const runtime::Outcome& outcome);
Map describe_exploration(const Space& space, const runtime::Exploration& exploration, const runtime::Outcome* baseline,
                         const Map& winning_settings);
Map describe_sensitivity(const runtime::Sensitivity& sensitivity);

}  // namespace xhs::tools
