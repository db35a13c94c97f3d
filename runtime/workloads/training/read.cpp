#include "runtime/workloads/training/read.h"

#include <algorithm>

#include "ir/space/read_model.h"
#include "ir/space/tables/calibrations.h"

namespace xhs::runtime {
namespace {

template <class Enum, std::size_t N>
std::vector<Enum> read_enums(Object& plan, std::string_view field, const std::string_view (&names)[N]) {
  std::vector<Choice> written = read_list<Choice>(plan, field);
  if (written.empty() && is_written(plan, field)) written.push_back({"none"});
  std::vector<Enum> values;
  values.reserve(written.size());
  for (const Choice& choice : written)
    values.push_back(static_cast<Enum>(std::ranges::find(names, choice.name) - names));
  return values;
}

}  // namespace

Job read_job(Object& workload, bool ideal) {
  Object* software = read<Object*>(workload, "software");
  return {read_model(*read<Object*>(workload, "model")),
          read<Count>(workload, "sequence"),
          read<Count>(workload, "global_batch"),
          find_dtype(read<Choice>(workload, "precision").name),
          software != nullptr ? bind<Software>(*software)
          : ideal             ? ideal_software()
                              : generic_software(),
          read<Count>(workload, "sync_every"),
          read<double>(workload, "routing_imbalance"),
          read<double>(workload, "memory_margin")};
}

PlanChoices read_choices(Object& workload) {
  Object& plan = *read<Object*>(workload, "plan");
  const auto counts = [&](std::string_view field) { return read_list<Count>(plan, field); };
  return {counts("tp"),
          counts("cp"),
          counts("ep"),
          counts("etp"),
          counts("micro_batch"),
          counts("dp"),
          counts("pp"),
          counts("zero"),
          counts("vp"),
          read_list<bool>(plan, "sequence_parallel"),
          read_enums<Recompute>(plan, "recompute", kRecomputeNames),
          read_enums<Order>(plan, "order", kOrderNames),
          read_enums<Schedule>(plan, "schedule", kScheduleNames)};
}

std::vector<OffloadTier> read_offload(Object& workload, const Job& job, Placement& placement, PlanChoices& choices) {
  Object& plan = *read<Object*>(workload, "plan");
  std::vector<OffloadTier> tiers;
  for (const Value& target : read_list<Value>(plan, "offload")) {
    choices.offload.push_back(target.none() ? -1 : static_cast<int>(tiers.size()));
    if (!target.none()) tiers.push_back(placement.offload_tier(target, job, place_of(plan, "offload")));
  }
  return tiers;
}

void check_choices(Object& workload, const Job& job, const PlanChoices& choices, Count devices) {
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
      flaw = Flaw{"schedule", "`vp` above 1 and the `interleaved` schedule go together", "leave `schedule` out"};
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
  throw Failure(plan_fault(workload, *read<Object*>(workload, "plan"), *first));
}

Map describe_plan(const Plan& plan, const std::vector<OffloadTier>& tiers) {
  return {{"tp", plan.tp},
          {"pp", plan.pp},
          {"dp", plan.dp},
          {"cp", plan.cp},
          {"ep", plan.ep},
          {"etp", plan.etp},
          {"vp", plan.vp},
          {"micro_batch", plan.micro_batch},
          {"zero", plan.zero},
          {"recompute", Choice{kRecomputeNames[static_cast<int>(plan.recompute)]}},
          {"sequence_parallel", plan.sequence_parallel},
          {"schedule", Choice{kScheduleNames[static_cast<int>(plan.schedule)]}},
          {"offload", plan.offload < 0                     ? Value(Choice{"none"})
                      : tiers[plan.offload].name == "host" ? Value(Choice{"host"})
                                                           : Value(tiers[plan.offload].name)},
          {"order", Choice{kOrderNames[static_cast<int>(plan.order)]}}};
}

}  // namespace xhs::runtime
