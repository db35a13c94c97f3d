// The `training` workload: search the plans on the estimator, replay the best on the event engine, and report.
#include "runtime/workloads/training/training.h"

#include <algorithm>

#include "ir/support/units.h"
#include "runtime/workloads/training/evidence.h"
#include "runtime/workloads/training/inputs.h"
#include "runtime/workloads/training/launch_rules.h"
#include "runtime/workloads/training/resilience.h"
#include "runtime/workloads/training/step.h"
#include "runtime/workloads/training/switches.h"

namespace xhs::runtime {
namespace {

/// Plans replayed. The estimator leaves out contention, so the next ones are replayed while they could still
/// win.
constexpr Count kReplays = 4;
/// Where replays are cheap and the estimates prove this far too low, it goes on.
constexpr Count kMostReplays = 32;
constexpr Count kCheapDevices = 8192;
constexpr double kFarOff = 1.03;
/// An estimate that proves higher than its replay by more than this is no lower bound, so its near rivals are replayed.
constexpr double kNegligible = 1.01;

void need_more_than_spares(const TrainingWorkload& workload, Count devices) {
  if (workload.spares < devices) return;
  throw Failure(fault_in({workload, workload.spares}, Code::Plan,
                         text("`{}` keeps {}, which leaves none of its {} to work", workload.name,
                              counted(workload.spares, "spare"), counted(devices, "device"))));
}

Job with_switches(Job job, const Switches& switches) {
  job.switches = switches;
  return job;
}

class Trainer {
 public:
  Trainer(const Request& request, const TrainingWorkload& workload, Placement& placement, Count per_domain,
          const Switches& switches)
      : request_(request),
        workload_(workload),
        machine_(placement.machine()),
        per_domain_(per_domain),
        placement_(placement),
        job_(with_switches(job_of(workload_, placement_.calibration().ideal), switches)),
        choices_(choices_of(workload_)),
        estimator_(job_, placement_, offload_tiers(workload_, job_, placement_, choices_)) {}

  /// Nothing if no plan's estimate is below `to_beat`.
  std::optional<Run> run(Time to_beat) {
    need_more_than_spares(workload_, placement_.size());
    check_choices(workload_, job_, choices_, placement_.size() - workload_.spares);
    const Found found = search(to_beat);
    if (found.best.empty()) return std::nullopt;
    if (request_.options.fidelity == Fidelity::Estimate) {
      const Candidate& best = found.best.front();
      return Run{.results = results(best, best.step, nullptr), .forward_pass = estimator_.forward_pass(best.plan)};
    }

    replay_best(found.best);
    if (!accepted_) steer_by_replays();

    TrainingResults explained = results(chosen_, step_->time, &*step_);
    explained.plans_priced = found.priced;
    explain(chosen_, *step_, explained);
    run_.results = std::move(explained);
    run_.forward_pass = estimator_.forward_pass(chosen_.plan) * (step_->time / chosen_.step);
    warn_of_refusals(workload_, job_, chosen_.plan, run_.warnings);
    if (request_.options.keep_traffic)
      run_.traffic = {{std::make_shared<const Timeline>(shared_timeline_of(estimator_, chosen_.plan))}};
    if (request_.options.keep_timeline)
      run_.timeline = std::make_shared<const Timeline>(timeline_of(estimator_, chosen_.plan, *step_));
    if (request_.options.keep_trace)
      run_.trace = map_trace(trace_step(estimator_, chosen_.plan), machine_,
                             std::span(placement_.devices()).first(chosen_.plan.devices()));
    if (request_.options.keep_programs) run_.programs = {{"one step", step_program(estimator_, chosen_.plan)}};
    return std::move(run_);
  }

 private:
  void replay_best(const std::vector<Candidate>& candidates) {
    for (const Candidate& candidate : candidates) {
      if (accepted_ && !could_win(candidate, &candidate - candidates.data())) return;
      replayed_.push_back(candidate.plan);
      const Time to_beat = accepted_ ? pace() * candidate.availability : kForever;
      std::optional<Step> replayed = simulate_step_if_faster(estimator_, candidate.plan, to_beat);
      if (!replayed) continue;
      Step& trial = *replayed;
      const bool acceptable =
          request_.requirements == nullptr || request_.is_met_by(results(candidate, trial.time, &trial));
      if (step_ && std::pair(!acceptable, trial.time / candidate.availability) >= std::pair(!accepted_, pace()))
        continue;
      step_ = std::move(trial);
      chosen_ = candidate;
      accepted_ = acceptable;
    }
  }

  /// Of the best plan so far, as it was replayed.
  Time pace() const { return step_.value().time / chosen_.availability; }

  SearchLimits usual_limits(Count keep) {
    SearchLimits limits{static_cast<std::size_t>(keep), 1 - job_.margin};
    limits.whole_rounds = whole_rounds_;
    limits.spares = workload_.spares;
    if (resilience_.waits_for_repairs())
      limits.availability = [this](Count devices) { return resilience_.availability(devices); };
    return limits;
  }

  /// Judged by its estimate, and by how far off the estimate of the best plan so far has proved.
  bool could_win(const Candidate& candidate, Count place) const {
    const bool overestimated = chosen_.step > kNegligible * step_->time;
    if (overestimated) return candidate.pace() <= kFarOff * chosen_.pace();
    const double gain = place < kReplays ? 1 : kFarOff;
    return !at_most(pace(), gain * candidate.pace());
  }

  /// The estimates met the requirements and the replays did not, so the next plans by their estimates are replayed.
  void steer_by_replays() {
    constexpr int kRounds = 4;
    SearchLimits limits = usual_limits(kMostReplays);
    limits.slowest = slowest_acceptable();
    limits.acceptable = [&](const Candidate& candidate) {
      return std::ranges::count(replayed_, candidate.plan) == 0 && seems_acceptable(candidate);
    };
    const bool deadline_only = limits.slowest < step_->time;
    for (int round = 0; round < kRounds && !accepted_ && !deadline_only; ++round) {
      const Found further = search_plans(estimator_, choices_, limits);
      if (further.best.empty()) return;
      replay_best(further.best);
    }
  }

  bool seems_acceptable(const Candidate& candidate) {
    return request_.is_met_by(results(candidate, candidate.step, nullptr));
  }

  /// The best plans that keep the margin and meet the requirements, giving up first the one and then the other.
  Found search(Time to_beat) {
    SearchLimits limits = usual_limits(std::clamp(kCheapDevices / placement_.size(), kReplays, kMostReplays));
    const bool pinned = is_written({workload_, workload_.plan});
    Found found;
    for (const bool steered : {true, false}) {
      if (steered && request_.requirements == nullptr) continue;
      limits.acceptable = nullptr;
      limits.slowest = steered ? std::min(to_beat, slowest_acceptable()) : to_beat;
      if (steered) limits.acceptable = [&](const Candidate& candidate) { return seems_acceptable(candidate); };
      found = search_plans(estimator_, choices_, limits);
      if (!found.best.empty() || to_beat < kForever) return found;
    }
    const bool can_run = found.leanest && found.leanest->fit.fullness <= 1;
    if (whole_rounds_ && !can_run) {  // the pins allow none
      whole_rounds_ = false;
      return search(to_beat);
    }
    if (!found.leanest) {
      throw Failure(fault_in(
          {workload_, workload_.plan}, Code::Plan,
          text("no plan for `{}` has all of these values on {}", workload_.name, counted(placement_.size(), "device")),
          "pin fewer fields"));
    }
    const Candidate leanest = *found.leanest;
    if (leanest.fit.fullness > (pinned ? 1 : 1 - workload_.memory_margin)) refuse(leanest);
    limits.fullest = leanest.fit.fullness * (1 + kTolerance);  // as far from running out as the pins allow
    found = search_plans(estimator_, choices_, limits);
    const Fit& fit = found.best.front().fit;
    run_.warnings.add(fault_in({workload_, workload_.plan}, Code::TightMemory,
                               text("this plan takes {} of {}, inside the margin of {} that the search keeps",
                                    show(fit.fullness * fit.capacity), show(fit.capacity), show_percent(job_.margin)),
                               "it may run out of memory in practice; recompute more, or use a smaller `micro_batch`"));
    return found;
  }

  /// The step past which a deadline fails whatever the plan, so that the search for one that meets it can be pruned.
  /// Requirements that read more than the pace pass on these results.
  Time slowest_acceptable() const {
    constexpr Time kLongest{1e9};
    constexpr Time kShortest{1e-9};
    const auto passes = [&](Time step) {
      TrainingResults pace{{.time = step * steps()}, step, job_.tokens() / step};
      pace.time_to_train = pace.time;
      return request_.requirements->met_by_pace(pace);
    };
    if (passes(kLongest) || !passes(kShortest)) return SearchLimits{}.slowest;
    Time good = kShortest;
    Time bad = kLongest;
    while (bad > 1.001 * good) {
      const Time middle{std::sqrt(good.value * bad.value)};
      (passes(middle) ? good : bad) = middle;
    }
    return bad;
  }

  ChosenPlan described(const Plan& plan) const {
    ChosenPlan chosen{plan};
    if (plan.offload >= 0) chosen.offload_to = estimator_.tiers()[plan.offload].name;
    if (per_domain_ > 0) chosen.per_domain = placement_.largest_domain();
    note_switches(job_, chosen);
    return chosen;
  }

  /// A replay's compute tasks include their waits for the host's launches. Returns the share of them that those take.
  static double move_waiting_to_host(ByName<Time> breakdown, ByName<Time>& critical_path) {
    const Time* outside_tasks = find_named(critical_path, "host");
    const Time waiting = entry_named(breakdown, "host") - (outside_tasks != nullptr ? *outside_tasks : Time{});
    const Time working = entry_named(breakdown, "compute") + entry_named(breakdown, "recompute");
    if (waiting <= working * kTolerance) return 0;
    const double share = waiting / (waiting + working);
    const Time moved = share * entry_named(critical_path, "compute");
    entry_named(critical_path, "compute") -= moved;
    entry_named(critical_path, "host") += moved;
    critical_path = largest_first(critical_path);
    return share;
  }

  void explain(const Candidate& chosen, const Step& step, TrainingResults& results) {
    add_evidence(job_, placement_, results);
    double busy = 0;
    for (const double share : step.busy) busy += share / real(count_of(step.busy));
    results.critical_path = step.critical_path;
    results.utilisation = {{"compute", busy * (1 - move_waiting_to_host(step.breakdown, results.critical_path))}};
    results.utilisation.insert(results.utilisation.end(), step.utilisation.begin(), step.utilisation.end());
    results.estimated_step_time = chosen.step;
    results.breakdown = step.breakdown;
    results.algorithms = step.algorithms;
    results.devices_idle = count_of(machine_.processors()) - chosen.plan.devices();
    results.plan_written = is_written({workload_, workload_.plan});
    estimator_.fit(chosen.plan);
    for (const StageRun& run : estimator_.stages().runs)
      results.stage_layers.insert(results.stage_layers.end(), run.count, run.layers);
  }

  double steps() const { return workload_.tokens.value_or(job_.tokens()) / job_.tokens(); }

  [[noreturn]] void refuse(const Candidate& leanest) {
    const Fit& fit = leanest.fit;
    const ChosenPlan plan = described(leanest.plan);
    std::vector<std::string> terms;
    for (const auto& [name, bytes] : parts_of(fit.memory)) {
      if (bytes > Bytes{}) terms.push_back(text("{} {}", show(bytes), name));
    }
    const std::string need = fit.tier_full ? text("{} of `{}`", show(fit.fullness * fit.capacity),
                                                  plan.offload_to.memory.empty() ? "host" : plan.offload_to.memory)
                                           : text("{} ({})", show(fit.memory.total()), join(terms, " + "));
    Diagnostic fault = fault_in(
        {workload_, workload_.plan}, Code::OutOfMemory,
        text("`{}` does not fit: its leanest plan ({}) needs {} on stage {}, and a device has {}{}", workload_.name,
             plan_in_words(plan), need, fit.stage, show(fit.capacity),
             fit.fullness > 1 ? ""
                              : text(", of which the search leaves {} free", show_percent(workload_.memory_margin))),
        fit.fullness <= 1                         ? "pin that plan, or lower `memory_margin`"
        : is_written({workload_, workload_.plan}) ? "pin fewer fields, or add devices or memory"
        : machine_.system().totals.census(machine_.system().root).cpus == 0
            ? "add devices or memory"
            : "add devices or memory, or allow `plan { offload = host }`");
    fault.excess = fit.fullness / (fit.fullness > 1 ? 1 : 1 - workload_.memory_margin) - 1;
    throw Failure(std::move(fault));
  }

  /// The results that expressions can read. Without a simulated step, every device counts as busy as the busiest.
  TrainingResults results(const Candidate& candidate, Time step_time, const Step* step) {
    const Count used = candidate.plan.devices();
    const Time time = step_time * steps();
    const std::span<const int> devices = std::span(placement_.devices()).first(used);
    const auto [entry, added] = at_full_load_.try_emplace(used);
    FullLoad& full = entry->second;
    if (added) {
      for (Count rank = 0; rank < used; ++rank)
        full.peak += placement_.kinds()[placement_.kind_of(rank)]->rated[static_cast<int>(plain_type(job_.precision))];
      full.draw = machine_.draw(devices, [](std::size_t) { return 1; });
      full.idle = machine_.draw(devices, [](std::size_t) { return 0; });
    }
    std::optional<Power> draw;
    Time exposed;
    const Estimator::Spent spent = estimator_.spent(candidate.plan);
    if (step != nullptr) {
      draw = machine_.draw(devices, [&](std::size_t rank) { return spent.intensity * step->busy[rank]; });
      exposed = step->exposed_communication;
    } else {
      const double busy = std::min(1.0, spent.computing / step_time);
      if (full.draw) draw = *full.idle + (*full.draw - *full.idle) * spent.intensity * busy;
      exposed = spent.exposed;
    }
    TrainingResults results{{.time = time,
                             .energy = energy_of(draw, time),
                             .devices_used = used,
                             .exposed_communication = exposed,
                             .peak_memory = candidate.fit.peak}};
    results.step_time = step_time;
    results.tokens_per_s = job_.tokens() / step_time;
    results.mfu = model_flops_ / (full.peak * step_time);
    results.plan = described(candidate.plan);
    results.memory = candidate.fit.memory;
    resilience_.apply(results);
    return results;
  }

  struct FullLoad {
    FlopRate peak;
    std::optional<Power> draw;
    std::optional<Power> idle;
  };

  const Request& request_;
  const TrainingWorkload& workload_;
  Machine& machine_;
  Count per_domain_;
  Placement& placement_;
  Job job_;
  Flops model_flops_ = job_.model_flops();
  Resilience resilience_{workload_, placement_,
                         Bytes{job_.stack.parameters() * (job_.trained_bytes() + job_.optimizer_bytes())}};
  PlanChoices choices_;
  Estimator estimator_;
  bool whole_rounds_ = job_.software.needs_whole_rounds && !choices_.vp.empty();
  std::map<Count, FullLoad> at_full_load_;  ///< by the number of devices
  std::vector<Plan> replayed_;
  Candidate chosen_;  ///< the best of those
  std::optional<Step> step_;
  bool accepted_ = false;
  Run run_;
};

void warn_of_leaner_switches(const TrainingWorkload& workload, Run& run) {
  run.warnings.add(fault_in({workload, workload.plan}, Code::TightMemory,
                            text("`{}` fits only with switches that its software leaves off by default ({})",
                                 workload.name, plan_in_words(run.results)),
                            "write them in the `plan` to accept them, or add devices or memory"));
}

}  // namespace

void check_one_batch(passes::BuiltSystem system, const TrainingWorkload& workload) {
  Job job = job_of(workload, false);
  check_imbalance(workload, workload.routing_imbalance, job.model);
  Count devices = 0;
  Bytes capacity;
  for (const Stock& kind :
       able_to_run(inventory(system.root, workload), job.precision, {workload, workload.precision})) {
    devices += kind.count;
    capacity += kind.device.capacity * real(kind.count);
  }
  need_more_than_spares(workload, devices);
  check_choices(workload, job, choices_of(workload), devices - workload.spares);
  if (std::ranges::count(workload.plan.fp8_attention, true) > 0)
    able_to_run(inventory(system.root, workload), Dtype::Fp8, {workload, workload.plan});

  const bool offloads = std::ranges::any_of(workload.plan.offload, &OffloadTarget::operator bool);
  double each = std::numeric_limits<double>::infinity();
  for (const Switches& switches : switch_choices(workload, job.software)) {
    job.switches = switches;
    while (make_leaner(job.switches, workload, job.software, false)) continue;
    each = std::min(each, job.weight_bytes() + job.gradient_bytes() + (offloads ? 0 : job.optimizer_bytes()));
  }
  const double parameters = job.stack.parameters();
  const Bytes state{parameters * each};
  need_capacity({workload, workload.model},
                text("{} weights x {:.3g} bytes with their gradients{} are", show(parameters), each,
                     offloads ? "" : " and optimizer state"),
                state, devices, capacity, ", before any activation");
}

/// Where nothing fits, the switches that save memory are turned on one after the other.
Run run_one_batch(const Request& request, const TrainingWorkload& workload) {
  Machine machine = request.machine(workload);
  std::vector<DeviceChoice> device_lists = device_choices(machine, workload);
  std::vector<std::optional<Placement>> placements(device_lists.size());
  const Software software = workload.software.value_or(generic_software());
  std::vector<Switches> all_switches = switch_choices(workload, software);
  std::optional<Run> best;
  const auto rank = [&](const Run& run) {
    return std::tuple(!request.is_met_by(run.results), run.warnings.all().size(), effective_pace(run.results));
  };
  const auto try_on = [&](std::size_t choice, const Switches& switches) {
    std::optional<Placement>& placement = placements[choice];
    if (!placement) placement.emplace(machine, device_lists[choice].devices);
    const bool sets_the_bar = best && request.is_met_by(best->results) && best->warnings.all().empty();
    const TrainingResults* leader = sets_the_bar ? &std::get<TrainingResults>(best->results) : nullptr;
    const Time to_beat = leader != nullptr ? kFarOff * leader->step_time / leader->availability : kForever;
    std::optional<Run> run =
        Trainer(request, workload, *placement, device_lists[choice].per_domain, switches).run(to_beat);
    if (run && (!best || rank(*run) < rank(*best))) best = std::move(run);
  };
  for (bool made_leaner = false;; made_leaner = true) {
    Diagnostics faults;
    for (std::size_t choice = 0; choice < placements.size(); ++choice) {
      for (const Switches& switches : all_switches) attempt(faults, [&] { try_on(choice, switches); });
    }
    if (best) {
      if (made_leaner) warn_of_leaner_switches(workload, *best);
      break;
    }
    const Diagnostic& fault = faults.all().front();
    std::optional<Placement>& first = placements.front();
    if (fault.code != Code::OutOfMemory || !first) throw Failure(fault);
    const bool can_offload = first->activation_tier().has_value();
    std::vector<Switches> leaner;
    for (Switches& switches : all_switches) {
      if (make_leaner(switches, workload, software, can_offload)) leaner.push_back(std::move(switches));
    }
    if (leaner.empty()) throw Failure(fault);
    all_switches = std::move(leaner);
  }
  if (request.options.fidelity == Fidelity::Simulate) warn_of_idle_fields(machine, workload, best->warnings);
  return std::move(*best);
}

}  // namespace xhs::runtime
