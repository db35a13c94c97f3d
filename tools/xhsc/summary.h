// Results as text for people.
#pragma once

#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/sensitivity.h"

namespace xhs::tools {

/// The totals, the fabrics, each simulated workload, the reports and the goals.
std::string summarise_design(const Space& space, const runtime::Outcome& outcome);
/// `baseline` may be null.
std::string summarise_search(const Space& space, const runtime::Exploration& exploration,
                             const runtime::Outcome* baseline);
std::string summarise_sensitivity(const runtime::Sensitivity& sensitivity);

/// A figure by its key: shares as percentages, and `unknown` for what has no value.
std::string show_figure(std::string_view key, const Value& value);

}  // namespace xhs::tools
