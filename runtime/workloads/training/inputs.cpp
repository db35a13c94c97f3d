#include "runtime/workloads/training/inputs.h"

#include <algorithm>

#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

Subject subject_of(const TrainingChoices& plan, PlanField field) {
  switch (field) {
    case PlanField::Tp: return {plan, plan.tp};
    case PlanField::Pp: return {plan, plan.pp};
    case PlanField::Dp: return {plan, plan.dp};
    case PlanField::Cp: return {plan, plan.cp};
    case PlanField::Ep: return {plan, plan.ep};
    case PlanField::Etp: return {plan, plan.etp};
    case PlanField::Vp: return {plan, plan.vp};
    case PlanField::MicroBatch: return {plan, plan.micro_batch};
    case PlanField::Zero: return {plan, plan.zero};
    case PlanField::Schedule: return {plan, plan.schedule};
    default: return plan;
  }
}

}  // namespace

Job job_of(const TrainingWorkload& workload, bool ideal) {
  return {.model = workload.model,
          .sequence = workload.sequence,
          .global_batch = workload.global_batch,
          .precision = workload.precision,
          .software = workload.software.value_or(ideal ? ideal_software() : generic_software()),
          .sync_every = workload.sync_every,
          .imbalance = workload.routing_imbalance,
          .margin = workload.memory_margin};
}

PlanChoices choices_of(const TrainingWorkload& workload) {
  const TrainingChoices& plan = workload.plan;
  return {.tp = plan.tp,
          .cp = plan.cp,
          .ep = plan.ep,
          .etp = plan.etp,
          .micro_batch = plan.micro_batch,
          .dp = plan.dp,
          .pp = plan.pp,
          .zero = plan.zero,
          .vp = plan.vp,
          .sequence_parallel = plan.sequence_parallel,
          .recompute = plan.recompute,
          .order = plan.order,
          .schedule = plan.schedule};
}

std::vector<OffloadTier> offload_tiers(const TrainingWorkload& workload, const Job& job, Placement& placement,
                                       PlanChoices& choices) {
  const TrainingChoices& plan = workload.plan;
  std::vector<OffloadTier> tiers;
  for (const OffloadTarget& target : plan.offload) {
    choices.offload.push_back(target ? static_cast<int>(tiers.size()) : -1);
    if (target) tiers.push_back(placement.offload_tier(target, job, Subject(plan, plan.offload).at()));
  }
  return tiers;
}

void check_choices(const TrainingWorkload& workload, const Job& job, const PlanChoices& choices, Count devices) {
  using Width = std::pair<const std::vector<Count>*, Count Plan::*>;
  const Width widths[] = {
      {&choices.tp, &Plan::tp}, {&choices.cp, &Plan::cp},   {&choices.pp, &Plan::pp},
      {&choices.vp, &Plan::vp}, {&choices.dp, &Plan::dp},   {&choices.micro_batch, &Plan::micro_batch},
      {&choices.ep, &Plan::ep}, {&choices.etp, &Plan::etp}, {&choices.zero, &Plan::zero}};
  Plan plan;
  for (const auto& [values, member] : widths) plan.*member = 0;
  std::optional<Flaw> first;
  const std::function<bool(std::span<const Width>)> can_complete = [&](std::span<const Width> rest) {
    std::optional<Flaw> flaw = find_flaw(job, plan, devices);
    const bool suits_vp =
        plan.vp == 0 || choices.schedule.empty() || std::ranges::any_of(choices.schedule, [&](Schedule s) {
          return (s == Schedule::Interleaved) == (plan.vp > 1);
        });
    if (!flaw && !suits_vp)
      flaw =
          Flaw{PlanField::Schedule, "`vp` above 1 and the `interleaved` schedule go together", "leave `schedule` out"};
    if (flaw && !first) first = flaw;
    if (flaw || rest.empty()) return !flaw;
    const auto [values, member] = rest.front();
    const bool found =
        values->empty() ? can_complete(rest.subspan(1)) : std::ranges::any_of(*values, [&, m = member](Count value) {
          plan.*m = value;
          return can_complete(rest.subspan(1));
        });
    plan.*member = 0;
    return found;
  };
  if (can_complete(widths)) return;
  throw Failure(plan_fault({workload, workload.plan}, subject_of(workload.plan, first->field), *first));
}

}  // namespace xhs::runtime
