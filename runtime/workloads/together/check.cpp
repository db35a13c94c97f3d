// What can be said against a `together` without running its jobs.
#include <set>

#include "runtime/cost/collective.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

void check_devices(passes::BuiltSystem system, const TogetherWorkload& together, const Workload& job) {
  for (const std::optional<PartSet>* fault : {&job.failed, &job.slow}) {
    if (!*fault || together.jobs.size() == 1) continue;
    const std::string_view field = fault == &job.failed ? "failed" : "slow";
    throw Failure(fault_in({job, *fault}, Code::Plan,
                           text("what is `{}` for `{}` is so for every job of `{}`", field, job.name, together.name),
                           text("write `{}` in `{}`", field, together.name)));
  }
  const std::optional<Group> allowed = selected_devices(system, together.on);
  if (!allowed || !job.on) return;
  const std::set<int> within(allowed->begin(), allowed->end());
  const std::optional<Group> named = selected_devices(system, job.on);
  if (!named || !std::ranges::all_of(*named, [&](int device) { return within.contains(device); }))
    throw Failure(fault_in({job, job.on}, Code::Plan,
                           text("`{}` is `on` devices that `{}` is not `on`", job.name, together.name)));
}

}  // namespace

void check_inputs(passes::BuiltSystem system, const TogetherWorkload& workload) {
  inventory(system.root, workload);
  const ServingWorkload* first_curve = nullptr;
  for (const std::shared_ptr<const SharedJob>& job : workload.jobs) {
    check_workload(system, job->workload);
    check_devices(system, workload, common(job->workload));
    const auto* served = std::get_if<ServingWorkload>(&job->workload);
    if (served == nullptr || workload.jobs.size() == 1) continue;
    const ServingChoices& plan = served->plan;
    if (!served->on && (plan.prefill.on || plan.decode.on || plan.decode.attention_on)) {
      throw Failure(fault_in(
          {*served, plan}, Code::Plan,
          text("the plan of `{}` names devices, which `{}` may give to another job", served->name, workload.name),
          "give the workload an `on` that holds them"));
    }
    if (served->rate.size() < 2) continue;
    if (first_curve == nullptr) first_curve = served;
    if (served->period != first_curve->period) {
      throw Failure(
          fault_in({*served, served->period}, Code::Range,
                   text("the curves of `{}` and `{}` have different periods", first_curve->name, served->name),
                   "in a `together` they need the same; repeat the shorter list"));
    }
  }
}

}  // namespace xhs::runtime
