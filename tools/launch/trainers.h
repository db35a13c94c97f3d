// A training plan for Megatron-LM and for torchtitan.
#pragma once

#include "tools/launch/script.h"

namespace xhs::tools::launch {

struct Training {
  explicit Training(const PlannedJob& planned);

  const PlannedJob& job;
  const TrainingWorkload& workload;
  const TrainingResults& results;
  const ChosenPlan& plan;
  Software software;
  Count global_batch;
  std::vector<Count> chunks;  ///< the layers of each, those that predict further tokens among them

  bool sparse() const { return workload.model.experts > 0; }
  Graphs graphs() const { return plan.cuda_graphs.value_or(Graphs::None); }
  /// The ranks that a weight is repeated on, unless ZeRO shards it.
  Count replicas() const { return plan.cp * plan.dp; }
  bool overlaps_tensor_traffic() const { return plan.tp > 1 && plan.sequence_parallel && software.tp_overlap > 0; }
  /// Whether it matters that data parallelism is the outermost.
  bool data_outermost() const { return plan.order == Order::DataOutermost && plan.pp > 1 && plan.dp > 1; }

  /// What neither trainer has.
  Refusals refusals(std::string tool) const;
  /// `torchrun` with the nodes of the plan.
  std::string torchrun() const;
  /// `forced_routing` is the flag by which the tool's benchmarks load experts evenly.
  std::string heading(std::string_view version, std::string_view usage, std::string_view forced_routing) const;
};

std::string for_megatron(const Training& training);
std::string for_torchtitan(const Training& training);

}  // namespace xhs::tools::launch
