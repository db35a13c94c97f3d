// `--emit`: a design or its simulation in other tools' formats. docs/command.md describes each.
#pragma once

#include "driver/output.h"
#include "runtime/workloads/workload.h"

namespace xhs::tools {

struct NamedRun {
  std::string name;
  const runtime::Run* run = nullptr;
};

/// CSV whose `cost` and `power` columns sum to the system's, to within their rounding. With `units`, its header has
/// them.
std::string bill_of_materials(passes::BuiltSystem system, bool units);
/// CSV with a row for each link outside the nodes.
std::string cable_list(passes::BuiltSystem system, bool units);
std::string as_infragraph(passes::BuiltSystem system);
/// Slurm's topology.conf.
std::string slurm_topology(passes::BuiltSystem system);
/// Graphviz, with one box for each distinct template.
std::string folded_graph(passes::BuiltSystem system);
/// The Trace Event JSON that Perfetto opens: one process for each workload.
std::string perfetto_timeline(const std::vector<NamedRun>& runs);

/// The operator IR of each run, under a comment that names it.
std::string print_programs(const std::vector<NamedRun>& runs);

/// Writes `PREFIX.RANK.et` and the groups file. With `inline_groups` the traces list their groups too, as PyTorch's do.
void write_chakra(const Trace& trace, const std::string& prefix, const std::string& groups_path, bool inline_groups,
                  driver::Outputs& outputs);
/// Writes the traces and ASTRA-sim's configuration into a folder. Returns the arguments that run them.
std::string write_astra_sim(const NamedRun& run, const std::string& folder);

/// Writes one run as Chakra traces, or for ASTRA-sim, and says where. `output` is a folder for ASTRA-sim, and for
/// Chakra if it is one or ends in a slash; otherwise it is a prefix. With `several`, the run's name is added.
std::string export_trace(const NamedRun& run, bool astra_sim, const std::string& output, bool several);

}  // namespace xhs::tools
