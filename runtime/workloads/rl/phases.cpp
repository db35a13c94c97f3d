#include "runtime/workloads/rl/phases.h"

namespace xhs::runtime::rl {
namespace {

/// With the place of the workload, and with its part of the `plan` as its own.
template <class Phase, class Plan>
Phase phase_of(const RlWorkload& workload, const Plan& plan) {
  Phase phase;
  static_cast<Workload&>(phase) = workload;
  phase.model = workload.model;
  phase.plan = plan;
  phase.origin.settings.clear();
  if (const Subject written(workload.plan, plan); written.written()) {
    const std::ptrdiff_t offset = reinterpret_cast<const char*>(&phase.plan) - reinterpret_cast<const char*>(&phase);
    phase.origin.settings.push_back({offset, written.name(), written.at()});
  }
  return phase;
}

}  // namespace

Dtype rollout_type(const RlWorkload& workload) { return workload.rollout_weights.value_or(workload.precision); }

ServingWorkload generation_of(const RlWorkload& workload, Count batches) {
  auto generation = phase_of<ServingWorkload>(workload, workload.plan.generation);
  generation.input_tokens = workload.input_tokens;
  generation.output_tokens = workload.output_tokens;
  generation.request_count = generation.samples = batches * workload.rollouts;
  generation.weights = rollout_type(workload);
  generation.software = workload.engine;
  // Each engine is dealt its share before any length is known.
  generation.router = RouterPolicy::RoundRobin;
  return generation;
}

TrainingWorkload update_of(const RlWorkload& workload) {
  constexpr Count kPadding = 16;  // so that it divides among ranks
  auto update = phase_of<TrainingWorkload>(workload, workload.plan.training);
  update.sequence =
      kPadding * ceil_div(std::llround(workload.input_tokens.mean + workload.output_tokens.mean), kPadding);
  update.global_batch = {workload.update_batch.value_or(workload.rollouts)};
  update.precision = workload.precision;
  update.software = workload.software;
  update.routing = workload.model.experts > 0 ? Balance::Learned : Balance::Forced;
  update.memory_margin = kUsualMemoryMargin;
  update.checkpoint_bandwidth = kUsualCheckpointBandwidth;
  return update;
}

}  // namespace xhs::runtime::rl
