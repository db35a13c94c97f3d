#include "runtime/workloads/training/inputs.h"

#include <algorithm>
#include <bit>
#include <set>

#include "runtime/simulator/arrangement.h"
#include "runtime/workloads/training/evidence.h"
#include "runtime/workloads/training/switches.h"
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
    case PlanField::ShardGroup: return {plan, plan.shard_group};
    case PlanField::Schedule: return {plan, plan.schedule};
    default: return plan;
  }
}

/// Once the widths that they depend on are known.
std::optional<Flaw> find_flaw_in_choices(const Job& job, Plan plan, const PlanChoices& choices) {
  const bool only_dual_pipe = choices.schedule == std::vector{Schedule::DualPipe};
  const bool knows_rounds = plan.pp > 0 && plan.dp > 0 && plan.micro_batch > 0;
  plan.vp = 1;
  if (only_dual_pipe && (plan.pp % 2 != 0 || (knows_rounds && !suits_dual_pipe(job, plan)))) {
    return Flaw{PlanField::Schedule,
                "`dual_pipe` needs an even `pp`, and an even number of micro-batches that is at least twice that"};
  }
  if (choices.shard_group.empty()) return std::nullopt;
  if (choices.zero == std::vector<Count>{0}) return Flaw{PlanField::ShardGroup, "`shard_group` needs `zero` above 0"};
  if (plan.stage_width() == 0) return std::nullopt;
  plan.ep = std::max<Count>(1, plan.ep);
  plan.etp = std::max<Count>(1, plan.etp);
  for (const Count ranks : choices.shard_group) {
    plan.shard_group = ranks;
    if (suits_shard_group(plan)) return std::nullopt;
  }
  return Flaw{PlanField::ShardGroup,
              text("`shard_group` must divide cp x dp = {}, and with `tp` be a multiple of ep x etp = {}",
                   plan.cp * plan.dp, plan.ep * plan.etp)};
}

}  // namespace

Job job_of(const TrainingWorkload& workload, bool ideal) {
  Job job{.model = workload.model,
          .sequence = workload.sequence,
          .global_batch = workload.global_batch.front(),
          .precision = workload.precision,
          .software = workload.software.value_or(ideal ? ideal_software() : generic_software()),
          .sync_every = workload.sync_every,
          .imbalance = workload.routing_imbalance,
          .margin = workload.memory_margin,
          .routing = workload.routing};
  job.switches = switch_choices(workload, job.software).front();
  if (workload.adapter_rank) {
    job.adapters = {*workload.adapter_rank, workload.frozen_weights.value_or(result_type(workload.precision))};
    job.trained_share = passes::adapter_weights(job.stack, *workload.adapter_rank) / job.stack.parameters();
  }
  // Under a framework that was never measured, the top of the interval must fit.
  if (!ideal && !is_written({workload, workload.memory_margin}) && !has_measured_memory(job.software))
    job.margin = 1 - std::exp(-memory_spread(job.software));
  return job;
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
          .shard_group = plan.shard_group,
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

/// Groups of a power of two straddle domains of 72 unless 8 devices of each stay idle, so both ways are tried.
std::vector<DeviceChoice> device_choices(Machine& machine, const TrainingWorkload& workload) {
  std::vector<Count> caps = workload.plan.per_domain;
  if (caps.empty()) {
    const std::vector<Group> domains = domains_of(machine, machine.processors());
    std::map<const Part*, std::size_t> whole_sizes;
    for (const Group& domain : domains) {
      std::size_t& size = whole_sizes[&machine.network().device(domain.front())];
      size = std::max(size, domain.size());
    }
    std::set<Count, std::greater<>> evens;
    for (const auto& [part, size] : whole_sizes) {
      if (domains.size() > 1 && !std::has_single_bit(size)) evens.insert(static_cast<Count>(std::bit_floor(size)));
    }
    caps = {0};
    caps.insert(caps.end(), evens.begin(), evens.end());
  }
  std::vector<DeviceChoice> choices;
  for (const Count cap : caps) {
    for (Group& devices : placement_choices(machine, workload.precision, cap)) {
      if (std::ranges::count(choices, devices, &DeviceChoice::devices) == 0)
        choices.push_back({std::move(devices), cap});
    }
  }
  return choices;
}

void warn_of_idle_fields(Machine& machine, const TrainingWorkload& workload, Diagnostics& warnings) {
  const std::vector<int>& devices = machine.processors();
  const bool one_site = std::ranges::all_of(
      devices, [&](int device) { return machine.network().site(device) == machine.network().site(devices.front()); });
  if (workload.sync_every > 1 && one_site) {
    warnings.add(fault_in({workload, workload.sync_every}, Code::NoEffect,
                          "`sync_every` changes nothing, since the job runs in one site",
                          "the sites are the pods or clusters that the system holds"));
  }
  warn_if_idle(warnings, {workload, workload.routing_imbalance},
               workload.routing_imbalance > 1 && workload.model.experts == 0, "the model has no experts");
  const TrainingChoices& plan = workload.plan;
  for (const Subject field : {Subject(workload, workload.routing), Subject(plan, plan.dispatcher),
                              Subject(plan, plan.a2a_overlap), Subject(plan, plan.fused_experts)})
    warn_if_idle(warnings, field, workload.model.experts == 0, "the model has no experts");
  const auto never = [&](Recompute how) {
    return !plan.recompute.empty() && std::ranges::count(plan.recompute, how) == 0;
  };
  warn_if_idle(warnings, {plan, plan.recompute_layers}, never(Recompute::Full), "`recompute` is not `full`");
  warn_if_idle(warnings, {plan, plan.recompute_modules}, never(Recompute::Selective), "`recompute` is not `selective`");
  warn_if_idle(warnings, {workload, workload.frozen_weights}, !workload.adapter_rank, "there is no `adapter_rank`");
  const bool never_fails = machine.failure_rate(1) == 0;
  warn_if_idle(warnings, {workload, workload.checkpoint_bandwidth}, never_fails, "no part has an `mtbf`");
  warn_if_idle(warnings, {workload, workload.checkpoint_to}, never_fails, "no part has an `mtbf`");
  warn_if_idle(warnings, {workload, workload.restart_time}, never_fails, "no part has an `mtbf`");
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
    if (!flaw) flaw = find_flaw_in_choices(job, plan, choices);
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
