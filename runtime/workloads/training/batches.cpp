// The choice among the listed sizes of a training step's batch.
#include "runtime/workloads/training/training.h"

namespace xhs::runtime {
namespace {

/// Throws the first fault if no batch can run.
template <class Step>
void for_each_batch(const TrainingWorkload& workload, Step step) {
  if (workload.global_batch.size() == 1) return step(workload);
  TrainingWorkload one = workload;
  Diagnostics faults;
  bool any = false;
  for (const Count batch : workload.global_batch) {
    one.global_batch = {batch};
    any |= attempt(faults, [&] { step(one); });
  }
  if (!any) throw Failure(faults.all().front());
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const TrainingWorkload& workload) {
  for_each_batch(workload, [&](const TrainingWorkload& one) { check_one_batch(system, one); });
}

Run map_and_run(const Request& request, const TrainingWorkload& workload) {
  const auto standing = [&](const Run& run) {
    return std::pair(!request.is_met_by(run.results), effective_pace(run.results));
  };
  std::optional<Run> best;
  for_each_batch(workload, [&](const TrainingWorkload& one) {
    Run run = run_one_batch(request, one);
    if (workload.global_batch.size() > 1)
      std::get<TrainingResults>(run.results).plan.global_batch = one.global_batch.front();
    if (!best || standing(run) < standing(*best)) best = std::move(run);
  });
  return std::move(best.value());
}

}  // namespace xhs::runtime
