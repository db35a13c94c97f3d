#include "tools/launch/trainers.h"

#include "ir/support/units.h"

namespace xhs::tools::launch {

Training::Training(const PlannedJob& planned)
    : job(planned),
      workload(std::get<TrainingWorkload>(planned.workload)),
      results(std::get<TrainingResults>(planned.run.results)),
      plan(results.plan),
      software(workload.software.value_or(generic_software())),
      global_batch(plan.global_batch.value_or(workload.global_batch.front())),
      chunks(layers_of_chunks(planned.run.programs.at(0).program)) {}

Refusals Training::refusals(std::string tool) const {
  Refusals refusals(std::move(tool), workload);
  refusals.add_if(workload.sync_every > 1, "has no flag for `sync_every`", "leave `sync_every` out");
  refusals.add_if(workload.adapter_rank.has_value(), "has no flag for adapters", "leave `adapter_rank` out");
  refusals.add_if(plan.fp8_attention == true, "has no flag for `fp8_attention`", pin("fp8_attention = false"));
  refusals.add_if(plan.chunked_logits == true, "has no flag for `chunked_logits`", pin("chunked_logits = false"));
  refusals.add_if(!plan.offload_to.memory.empty(), text("cannot offload to `{}`", plan.offload_to.memory),
                  pin("offload = none"));
  return refusals;
}

std::string Training::torchrun() const {
  const Count in_a_node = hosts_of(job.system).devices_each;
  const Count each = std::min({in_a_node, plan.devices(), plan.per_domain.value_or(in_a_node)});
  if (each > 0 && plan.devices() % each == 0 && plan.per_domain.value_or(each) % each == 0)
    return text("torchrun --nnodes {} --nproc-per-node {}", plan.devices() / each, each);
  return text("torchrun --nnodes {} --nproc-per-node {}",
              asked("NODES", text("the nodes that hold the {} ranks", plan.devices())),
              asked("RANKS_HERE", "the ranks on this node"));
}

std::string Training::heading(std::string_view version, std::string_view usage, std::string_view forced_routing) const {
  std::vector<std::string> lines = {
      text("The plan of `{}`, for {}.", job.name, version),
      text("It trains `{}` on {}: tp {} x cp {} x dp {} x pp {}.", workload.model.name,
           counted(plan.devices(), "device"), plan.tp, plan.cp, plan.dp, plan.pp),
      text("xhsc predicts {} a step, {}.", show(results.step_time), priced_with(workload.software))};
  if (plan.per_domain)
    lines.push_back(text("It uses {} of each scale-up domain.", counted(*plan.per_domain, "device")));
  if (sparse() && workload.routing == Balance::Forced && workload.routing_imbalance == 1)
    lines.push_back(text("That is with evenly loaded experts, as a benchmark gets with {}.", forced_routing));
  lines.push_back(text("Run it on each node, with PET_RDZV_BACKEND and PET_RDZV_ENDPOINT for torchrun. {}", usage));
  return "#!/bin/sh\n" + comments(lines);
}

}  // namespace xhs::tools::launch
