// `--emit`: a design or its simulation in other tools' formats. docs/command.md describes each.
#pragma once

#include "runtime/workloads/workload.h"

namespace xhs::tools {

struct NamedRun {
  std::string name;
  const runtime::Run* run = nullptr;
};

/// CSV whose `cost` and `power` columns sum to the system's.
std::string bill_of_materials(passes::Binding& binding);
/// Graphviz, with one box for each distinct template.
std::string folded_graph(passes::Binding& binding);
/// The Trace Event JSON that Perfetto opens: one process for each workload.
std::string perfetto_timeline(const std::vector<NamedRun>& runs);

/// Writes `PREFIX.RANK.et` and the groups file. With `inline_groups` the traces list their groups too, as PyTorch's do.
void write_chakra(const Trace& trace, const std::string& prefix, const std::string& groups_path, bool inline_groups);
/// Writes the traces and ASTRA-sim's configuration into a folder. Returns the arguments that run them.
std::string write_astra_sim(const NamedRun& run, const std::string& folder);

}  // namespace xhs::tools
