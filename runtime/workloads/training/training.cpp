// The `training` workload: search the plans on the estimator, replay the best on the event engine, and report.
#include <algorithm>

#include "ir/support/units.h"
#include "runtime/workloads/training/inputs.h"
#include "runtime/workloads/training/step.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

/// Plans replayed. The estimator leaves out contention, so the next ones are replayed while they could still
/// win.
constexpr Count kReplays = 4;
/// Where replays are cheap and the estimates prove this far too low, it goes on.
constexpr Count kMostReplays = 32;
constexpr Count kCheapDevices = 8192;
constexpr double kFarOff = 1.03;

/// The best interval between checkpoints, and the useful share of time at it (Daly, 2006).
std::pair<Time, double> checkpointing(Time mtbf, Time checkpoint, Time restart) {
  const double x = checkpoint / (2 * mtbf);
  const Time interval = x < 1 ? 2 * std::sqrt(x) * mtbf * (1 + std::sqrt(x) / 3 + x / 9) - checkpoint : mtbf;
  return {interval, interval / (mtbf * std::exp(restart / mtbf) * std::expm1((interval + checkpoint) / mtbf))};
}

class Trainer {
 public:
  Trainer(const Request& request, const TrainingWorkload& workload, Machine& machine, Count per_domain)
      : request_(request),
        workload_(workload),
        machine_(machine),
        per_domain_(per_domain),
        placement_(machine_, workload.precision, per_domain),
        job_(job_of(workload_, placement_.calibration().ideal)),
        choices_(choices_of(workload_)),
        estimator_(job_, placement_, offload_tiers(workload_, job_, placement_, choices_)) {}

  const Placement& placement() const { return placement_; }

  Run run() {
    check_choices(workload_, job_, choices_, placement_.size());
    if (job_.sync_every > 1 && !placement_.several_sites()) {
      run_.warnings.add(fault_in({workload_, workload_.sync_every}, Code::NoEffect,
                                 "`sync_every` changes nothing, since the job runs in one site",
                                 "the sites are the pods or clusters that the system holds"));
    }
    const Found found = search();
    const Candidate* chosen = &found.best.front();
    if (request_.options.fidelity == Fidelity::Estimate) return {results(*chosen, chosen->step, nullptr)};

    std::optional<Step> step;
    bool accepted = false;
    for (const Candidate& candidate : found.best) {
      const double gain = &candidate - found.best.data() < kReplays ? 1 : kFarOff;
      if (accepted && at_most(step->time.value, gain * candidate.step.value)) break;
      Step trial = simulate_step(estimator_, candidate.plan);
      const bool acceptable =
          request_.requirements == nullptr || request_.requirements->met_by(results(candidate, trial.time, &trial));
      if (step && std::pair(!acceptable, trial.time) >= std::pair(!accepted, step->time)) continue;
      step = std::move(trial);
      chosen = &candidate;
      accepted = acceptable;
    }

    TrainingResults explained = results(*chosen, step->time, &*step);
    explained.plans_priced = found.priced;
    explain(*chosen, *step, explained);
    run_.timeline = add_telemetry(explained, std::move(step->timeline), request_.options);
    run_.results = std::move(explained);
    if (request_.options.keep_trace)
      run_.trace = map_trace(trace_step(estimator_, chosen->plan), machine_,
                             std::span(placement_.devices()).first(chosen->plan.devices()));
    if (request_.options.keep_programs) run_.programs = {{"one step", step_program(estimator_, chosen->plan)}};
    return std::move(run_);
  }

 private:
  /// The best plans that keep the margin and meet the requirements, giving up first the one and then the other.
  Found search() {
    SearchLimits limits{static_cast<std::size_t>(std::clamp(kCheapDevices / placement_.size(), kReplays, kMostReplays)),
                        1 - job_.margin};
    const bool pinned = is_written({workload_, workload_.plan});
    Found found;
    for (const bool steered : {true, false}) {
      if (steered && request_.requirements == nullptr) continue;
      limits.acceptable = nullptr;
      limits.slowest = steered ? slowest_acceptable() : SearchLimits{}.slowest;
      if (steered)
        limits.acceptable = [&](const Candidate& candidate) {
          return request_.requirements->met_by(results(candidate, candidate.step, nullptr));
        };
      found = search_plans(estimator_, choices_, limits);
      if (!found.best.empty()) return found;
    }
    if (!found.leanest) {
      throw Failure(fault_in(
          {workload_, workload_.plan}, Code::Plan,
          text("no plan for `{}` has all of these values on {}", workload_.name, counted(placement_.size(), "device")),
          "pin fewer fields"));
    }
    const Candidate leanest = *found.leanest;
    if (!pinned || leanest.fit.fullness > 1) refuse(leanest);
    limits.fullest = leanest.fit.fullness * (1 + kTolerance);  // as far from running out as the pins allow
    found = search_plans(estimator_, choices_, limits);
    const Fit& fit = found.best.front().fit;
    run_.warnings.add(fault_in({workload_, workload_.plan}, Code::TightMemory,
                               text("this plan takes {} of {}, inside the margin of {} that the search keeps",
                                    show(fit.tier_full ? fit.memory.offloaded : fit.memory.total()), show(fit.capacity),
                                    show_percent(job_.margin)),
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
    return chosen;
  }

  void explain(const Candidate& chosen, const Step& step, TrainingResults& results) {
    const Software& software = job_.software;
    results.evidence =
        evidence_of(placement_.calibration(), job_.model.experts > 0 ? software.moe_error : software.step_error);
    results.evidence.software = software.name;
    results.evidence.memory_error = software.memory_error;
    double busy = 0;
    for (const double share : step.busy) busy += share / real(count_of(step.busy));
    results.utilisation = {{"compute", busy}};
    results.estimated_step_time = chosen.step;
    results.breakdown = step.breakdown;
    results.algorithms = step.algorithms;
    results.memory = chosen.fit.memory;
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
    const std::string need = fit.tier_full ? text("{} of `{}`", show(fit.memory.offloaded),
                                                  plan.offload_to.host ? "host" : plan.offload_to.memory)
                                           : text("{} ({})", show(fit.memory.total()), join(terms, " + "));
    Diagnostic fault = fault_in(
        {workload_, workload_.plan}, Code::OutOfMemory,
        text("`{}` does not fit: its leanest plan ({}) needs {} on stage {}, and a device has {}{}", workload_.name,
             plan_in_words(plan), need, fit.stage, show(fit.capacity),
             fit.fullness > 1 ? "" : text(", of which the search leaves {} free", show_percent(job_.margin))),
        fit.fullness <= 1                         ? "pin that plan, or lower `memory_margin`"
        : is_written({workload_, workload_.plan}) ? "pin fewer fields, or add devices or memory"
                                                  : "add devices or memory, or allow `plan { offload = host }`");
    fault.excess = fit.fullness / (fit.fullness > 1 ? 1 : 1 - job_.margin) - 1;
    throw Failure(std::move(fault));
  }

  /// The results that expressions can read. Without a simulated step, devices count as always busy.
  TrainingResults results(const Candidate& candidate, Time step_time, const Step* step) {
    const Count used = candidate.plan.devices();
    const Time time = step_time * steps();
    const std::span<const int> devices = std::span(placement_.devices()).first(used);
    const auto [entry, added] = at_full_load_.try_emplace(used);
    FullLoad& full = entry->second;
    if (added) {
      for (Count rank = 0; rank < used; ++rank)
        full.peak += placement_.kinds()[placement_.kind_of(rank)]->rated[static_cast<int>(job_.precision)];
      full.draw = machine_.draw(devices, [](std::size_t) { return 1; });
    }
    const std::optional<Power> draw =
        step != nullptr ? machine_.draw(devices, [&](std::size_t rank) { return step->busy[rank]; }) : full.draw;
    TrainingResults results{{.time = time,
                             .energy = energy_of(draw, time),
                             .devices_used = used,
                             .exposed_communication = step != nullptr ? step->exposed_communication : Time{},
                             .peak_memory = candidate.fit.peak}};
    results.step_time = step_time;
    results.tokens_per_s = job_.tokens() / step_time;
    results.mfu = model_flops_ / (full.peak * step_time);
    results.time_to_train = time;
    results.plan = described(candidate.plan);
    if (const double failures = machine_.failure_rate(used); failures > 0) {
      const Bytes state{parameters_ * (job_.width() + job_.software.optimizer_bytes)};
      const Time checkpoint = state / (workload_.checkpoint_bandwidth * real(used));
      const auto [interval, goodput] =
          checkpointing(Time{1 / failures}, checkpoint, workload_.restart_time + checkpoint);
      if (!std::isfinite(time.value / goodput))
        fail(Code::Range, {},
             text("`{}` would never finish: its devices fail every {}, sooner than they can restart", workload_.name,
                  show(Time{1 / failures})));
      results.goodput = goodput;
      results.time_to_train = time / goodput;
      results.checkpoint_interval = interval;
    }
    return results;
  }

  struct FullLoad {
    FlopRate peak;
    std::optional<Power> draw;
  };

  const Request& request_;
  const TrainingWorkload& workload_;
  Machine& machine_;
  Count per_domain_;
  Placement placement_;
  Job job_;
  Flops model_flops_ = job_.model_flops();
  double parameters_ = job_.stack.parameters();
  PlanChoices choices_;
  Estimator estimator_;
  std::map<Count, FullLoad> at_full_load_;  ///< by the number of devices
  Run run_;
};

}  // namespace

void check_inputs(passes::BuiltSystem system, const TrainingWorkload& workload) {
  const Job job = job_of(workload, false);
  check_imbalance(workload, workload.routing_imbalance, job.model);
  Count devices = 0;
  Bytes capacity;
  for (const Stock& kind :
       able_to_run(inventory(system.root, workload), job.precision, {workload, workload.precision})) {
    devices += kind.count;
    capacity += kind.device.capacity * real(kind.count);
  }
  check_choices(workload, job, choices_of(workload), devices);

  const bool offloads = std::ranges::any_of(workload.plan.offload, &OffloadTarget::operator bool);
  const double each = job.width() + job.software.gradient_bytes + (offloads ? 0 : job.software.optimizer_bytes);
  const double parameters = job.stack.parameters();
  const Bytes state{parameters * each};
  need_capacity({workload, workload.model},
                text("{} weights x {} bytes with their gradients{} are", show(parameters), each,
                     offloads ? "" : " and optimizer state"),
                state, devices, capacity, ", before any activation");
}

/// Groups of a power of two straddle domains of 72 unless 8 devices of each stay idle, so both ways are tried.
Run map_and_run(const Request& request, const TrainingWorkload& workload) {
  Machine machine(request.system, workload, request.options.boost);
  std::vector<Count> options = workload.plan.per_domain;
  if (options.empty()) options.push_back(0);
  std::optional<Run> best;
  std::optional<Diagnostic> first_fault;
  const auto rank = [&](const Run& run) {
    const bool unmet = request.requirements != nullptr && !request.requirements->met_by(run.results);
    return std::tuple(unmet, run.warnings.all().size(), std::get<TrainingResults>(run.results).step_time);
  };
  for (std::size_t i = 0; i < options.size(); ++i) {
    try {
      Trainer trainer(request, workload, machine, options[i]);
      const Count domain = trainer.placement().largest_domain();
      const auto even = static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(domain)));
      if (options[i] == 0 && even < domain && domain < trainer.placement().size()) options.push_back(even);
      Run run = trainer.run();
      if (!best || rank(run) < rank(*best)) best = std::move(run);
    } catch (Failure& failure) {
      if (!first_fault) first_fault = std::move(failure.diagnostic);
    }
  }
  if (!best) throw Failure(std::move(*first_fault));
  return std::move(*best);
}

}  // namespace xhs::runtime
