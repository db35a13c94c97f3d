// Which workloads of a portfolio share the machine, and which were each given all of it.
#include <set>

#include "ir/space/fields.h"
#include "runtime/evaluation/evaluation.h"

namespace xhs::runtime {
namespace {

bool overlap(passes::BuiltSystem system, const Workload& a, const Workload& b) {
  const std::optional<std::vector<int>> of_a = selected_devices(system, a.on);
  const std::optional<std::vector<int>> of_b = selected_devices(system, b.on);
  if (!of_a || !of_b) return true;
  const std::set<int> taken(of_a->begin(), of_a->end());
  return std::ranges::any_of(*of_b, [&](int device) { return taken.contains(device); });
}

}  // namespace

std::optional<Evaluation::Seat> Evaluation::seat_of(Object& workload) {
  std::optional<Seat> seat;
  for (const Global* global : space().portfolio) {
    Object& other = *evaluator().global(*global).object();
    const std::vector<Object*> jobs = jobs_of(other);
    const auto found = std::ranges::find(jobs, &workload);
    if (found == jobs.end()) continue;
    if (seat) {
      throw Failure(
          fault_in(other, "jobs", Code::Duplicate,
                   text("`{}` is a job of both `{}` and `{}`", workload.name(), seat->together->name(), other.name()),
                   text("give one of them a copy: `workload NAME: {} {{}}`", workload.name())));
    }
    seat = {&other, static_cast<std::size_t>(found - jobs.begin())};
  }
  return seat;
}

/// Whether it has a rate, or a requirement that it would break by taking for ever.
bool Evaluation::is_due(Object& workload) {
  constexpr Time kAges{1e15};
  const AnyWorkload& inputs = bind_workload(workload);
  if (const auto* served = std::get_if<ServingWorkload>(&inputs)) return !served->rate.empty();
  if (const auto* shared = std::get_if<TogetherWorkload>(&inputs); shared != nullptr) {
    return std::ranges::any_of(jobs_of(workload), [&](Object* job) { return is_due(*job); });
  }
  if (verdict().pending.empty() ||
      !(std::holds_alternative<TrainingWorkload>(inputs) || std::holds_alternative<RlWorkload>(inputs)))
    return false;
  AnyResults results = settle(workload)->results;
  const auto meets_after = [&](Time time) {
    common(results).time = time;
    if (auto* trained = std::get_if<TrainingResults>(&results)) trained->time_to_train = time;
    return meets_requirements(workload, results, false);
  };
  return meets_after(Time{}) && !meets_after(kAges);
}

void Evaluation::warn_of_double_booking(Diagnostics& warnings) {
  if (space().portfolio.size() < 2) return;
  std::vector<Object*> due;
  for (const Global* global : space().portfolio) {
    Object& workload = *evaluator().global(*global).object();
    if (!seat_of(workload) && is_due(workload)) due.push_back(&workload);
  }
  std::vector<std::string> names;
  std::vector<std::string> quoted;
  Object* last = nullptr;
  for (Object* workload : due) {
    const auto meets_it = [&](Object* other) {
      return other != workload &&
             overlap(built_system(), common(bind_workload(*other)), common(bind_workload(*workload)));
    };
    if (std::ranges::none_of(due, meets_it)) continue;
    quoted.push_back(text("`{}`", workload->name()));
    const std::vector<Object*> jobs = jobs_of(*workload);
    for (const Object* job : jobs.empty() ? std::vector{workload} : jobs) names.emplace_back(job->name());
    last = workload;
  }
  if (last == nullptr) return;
  warnings.add(
      fault_in(*last, {}, Code::WholeMachine,
               text("{} have rates or deadlines, and each was given all of the devices that they share",
                    join(quoted, ", ", " and ")),
               text("if they run at the same time, write `workload fleet: together {{ jobs = [{}] }}`", join(names))));
}

}  // namespace xhs::runtime
