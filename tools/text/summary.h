// Results as text for people.
#pragma once

#include "driver/disk.h"
#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/sensitivity.h"
#include "tools/text/terminal.h"

namespace xhs::tools {

/// The totals, the fabrics, each simulated workload, the reports and the goals.
std::string summarise_design(const Space& space, const runtime::Outcome& outcome);
/// `baseline` may be null.
std::string summarise_search(const Space& space, const runtime::Exploration& exploration,
                             const runtime::Outcome* baseline);
std::string summarise_sensitivity(const runtime::Sensitivity& sensitivity);

/// A label and its text, for each of a workload's results.
std::vector<Table::Row> workload_rows(const runtime::WorkloadOutcome& workload);
/// The one figure that says how fast a workload is.
Named<Value> main_figure(const AnyResults& results);
/// A few, on one line.
std::string headline(const AnyResults& results);
/// The size of the space, and what each rule removed.
std::string summarise_tally(const runtime::Exploration& exploration);
/// Sentences on a search's winner.
std::vector<std::string> answers(const Space& space, const runtime::Exploration& exploration,
                                 const runtime::Outcome* baseline);

/// An instance's label, with each long amendment cut to `with { ... }`.
std::string brief_label(std::string_view label);

/// `xhsc 0.2.0, model ..., library ..., design.xhs 3f2a...`
std::string provenance_in_words(const std::vector<driver::Input>& inputs);

/// `+12.5%`; empty unless both are numbers that differ.
std::string show_change(const Value& from, const Value& to);
/// One of two figures, with more digits if they would otherwise look alike.
std::string show_figure(std::string_view key, const Value& from, const Value& to, const Value& value);
/// A figure by its key: shares as percentages, and `unknown` for what has no value.
std::string show_figure(std::string_view key, const Value& value);

}  // namespace xhs::tools
