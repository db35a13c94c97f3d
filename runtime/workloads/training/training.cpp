// The `training` workload: search the plans on the estimator, replay the best on the event engine, and report.
#include <algorithm>

#include "ir/support/units.h"
#include "runtime/workloads/training/read.h"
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

Map describe_memory(const Memory& memory) {
  return {{"weights", memory.weights},
          {"gradients", memory.gradients},
          {"optimizer", memory.optimizer},
          {"activations", memory.activations},
          {"logits", memory.logits},
          {"buffers", memory.buffers},
          {"fragmentation", memory.fragmentation}};
}

/// The best interval between checkpoints, and the useful share of time at it (Daly, 2006).
std::pair<Time, double> checkpointing(Time mtbf, Time checkpoint, Time restart) {
  const double x = checkpoint / (2 * mtbf);
  const Time interval = x < 1 ? 2 * std::sqrt(x) * mtbf * (1 + std::sqrt(x) / 3 + x / 9) - checkpoint : mtbf;
  return {interval, interval / (mtbf * std::exp(restart / mtbf) * std::expm1((interval + checkpoint) / mtbf))};
}

std::string bottleneck(const Map& breakdown, Time step) {
  constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"compute", "compute"},
      {"recompute", "recomputation to save memory"},
      {"host", "overheads on the host"},
      {"tensor_parallel", "tensor-parallel traffic"},
      {"context_parallel", "context-parallel traffic"},
      {"expert_parallel", "the experts' all-to-all"},
      {"data_parallel", "the exchange of gradients and weights"},
      {"pipeline_parallel", "sends between stages"},
      {"optimizer", "the optimizer"},
      {"pipeline_bubble", "the pipeline bubble"},
      {"waiting", "waiting for slower devices or links"}};
  std::vector<Map::Entry> parts = breakdown.entries();
  std::ranges::stable_sort(parts, std::greater<>(), [](const Map::Entry& part) { return part.second.number()->value; });
  const auto words = [&](int i) {
    return std::ranges::find(kWords, *parts[i].first.string(), &std::pair<std::string_view, std::string_view>::first)
        ->second;
  };
  const auto percent = [&](int i) { return 100 * convert<Time>(parts[i].second) / step; };
  return text("It is bound by {}, which takes {:.0f}% of each step{}.", words(0), percent(0),
              percent(1) < 0.5 ? "" : text("; next is {}, with {:.0f}%", words(1), percent(1)));
}

/// Transfers that hold a pipeline up show in the breakdown as its bubble, so the critical path names their links.
std::string hidden_link(const Map& results, Time step, Time exposed) {
  constexpr double kNotable = 0.1;
  const Map& utilisation = *results.field("utilisation")->map();
  for (const auto& [resource, time] : results.field("critical_path")->map()->entries()) {  // the longest first
    const std::string& name = *resource.string();
    const Time spent = convert<Time>(time);
    if (spent < exposed + kNotable * step) break;
    if (name != "compute" && utilisation.field(name) != nullptr)
      return text(" Transfers over {} take {:.0f}% of the critical path.", name, 100 * spent / step);
  }
  return "";
}

class Trainer {
 public:
  Trainer(const Request& request, Machine& machine, Count per_domain)
      : request_(request),
        workload_(request.workload),
        machine_(machine),
        per_domain_(per_domain),
        placement_(machine_, find_dtype(read<Choice>(workload_, "precision").name), per_domain),
        job_(read_job(workload_, placement_.calibration().ideal)),
        choices_(read_choices(workload_)),
        estimator_(job_, placement_, read_offload(workload_, job_, placement_, choices_)) {}

  const Placement& placement() const { return placement_; }

  Run run() {
    check_choices(workload_, job_, choices_, placement_.size());
    if (job_.sync_every > 1 && !placement_.several_sites()) {
      run_.warnings.add(fault_in(workload_, "sync_every", Code::NoEffect,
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
      const bool acceptable = !request_.acceptable || request_.acceptable(results(candidate, trial.time, &trial));
      if (step && std::pair(!acceptable, trial.time) >= std::pair(!accepted, step->time)) continue;
      step = std::move(trial);
      chosen = &candidate;
      accepted = acceptable;
    }

    run_.results = results(*chosen, step->time, &*step);
    Map calibration = describe_calibration(placement_.calibration(),
                                           job_.model.experts > 0 ? job_.software.moe_error : job_.software.step_error);
    calibration.set_all({{"software", job_.software.name},
                         {"memory_error", job_.software.memory_error ? Value(*job_.software.memory_error) : Value()}});
    double busy = 0;
    for (const double share : step->busy) busy += share / real(count_of(step->busy));
    run_.results.set_all({{"plans_priced", found.priced},
                          {"estimated_step_time", chosen->step},
                          {"breakdown", step->breakdown},
                          {"bottleneck", bottleneck(step->breakdown, step->time)},
                          {"exposed_communication", step->exposed_communication},
                          {"memory", describe_memory(chosen->fit.memory)},
                          {"algorithms", step->algorithms},
                          {"utilisation", Map{{"compute", busy}}},
                          {"calibration", std::move(calibration)}});
    List layers;
    estimator_.fit(chosen->plan);
    for (const StageRun& run : estimator_.stages().runs) layers.add(run.layers, run.count);
    run_.results.set("stage_layers", std::move(layers));
    add_telemetry(run_, std::move(step->timeline), request_.options);
    run_.results.set("bottleneck", *run_.results.field("bottleneck")->string() +
                                       hidden_link(run_.results, step->time, step->exposed_communication) +
                                       idle_devices(chosen->plan.devices()));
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
    const bool pinned = is_written(workload_, "plan");
    Found found;
    for (const bool steered : {true, false}) {
      if (steered && !request_.acceptable) continue;
      limits.acceptable = nullptr;
      limits.slowest = steered ? slowest_acceptable() : SearchLimits{}.slowest;
      if (steered)
        limits.acceptable = [&](const Candidate& candidate) {
          return request_.acceptable(results(candidate, candidate.step, nullptr));
        };
      found = search_plans(estimator_, choices_, limits);
      if (!found.best.empty()) return found;
    }
    if (!found.leanest) {
      throw Failure(fault_in(workload_, "plan", Code::Plan,
                             text("no plan for `{}` has all of these values on {}", workload_.name(),
                                  counted(placement_.size(), "device")),
                             "pin fewer fields"));
    }
    const Candidate leanest = *found.leanest;
    if (!pinned || leanest.fit.fullness > 1) refuse(leanest);
    limits.fullest = leanest.fit.fullness * (1 + kTolerance);  // as far from running out as the pins allow
    found = search_plans(estimator_, choices_, limits);
    const Fit& fit = found.best.front().fit;
    run_.warnings.add(fault_in(workload_, "plan", Code::TightMemory,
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
      const Time time = step * steps();
      return request_.acceptable({{"step_time", step},
                                  {"tokens_per_s", Rate{job_.tokens() / step.value}},
                                  {"time", time},
                                  {"time_to_train", time}});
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

  std::string idle_devices(Count used) const {
    const Count all = count_of(machine_.processors());
    if (used == all) return "";
    return text(" {} of {} stay idle: {}.", grouped(all - used), counted(all, "device"),
                is_written(workload_, "plan") ? "no faster plan within the `plan` uses more"
                                              : "no plan that divides the batch and the model among more is faster");
  }

  double steps() const { return read_optional<double>(workload_, "tokens").value_or(job_.tokens()) / job_.tokens(); }

  [[noreturn]] void refuse(const Candidate& leanest) {
    const Fit& fit = leanest.fit;
    const Map parts = describe_memory(fit.memory);
    std::vector<std::string> terms;
    for (const auto& [name, bytes] : parts.entries()) {
      if (bytes.number()->value > 0) terms.push_back(text("{} {}", show(bytes), show(name)));
    }
    const std::string need =
        fit.tier_full ? text("{} of `{}`", show(fit.memory.offloaded), estimator_.tiers()[leanest.plan.offload].name)
                      : text("{} ({})", show(fit.memory.total()), join(terms, " + "));
    Diagnostic fault = fault_in(
        workload_, "plan", Code::OutOfMemory,
        text("`{}` does not fit: its leanest plan ({}) needs {} on stage {}, and a device has {}{}", workload_.name(),
             plan_in_words(describe_plan(leanest.plan, estimator_.tiers())), need, fit.stage, show(fit.capacity),
             fit.fullness > 1 ? "" : text(", of which the search leaves {} free", show_percent(job_.margin))),
        fit.fullness <= 1               ? "pin that plan, or lower `memory_margin`"
        : is_written(workload_, "plan") ? "pin fewer fields, or add devices or memory"
                                        : "add devices or memory, or allow `plan { offload = host }`");
    fault.excess = fit.fullness / (fit.fullness > 1 ? 1 : 1 - job_.margin) - 1;
    throw Failure(std::move(fault));
  }

  /// The results that expressions can read. Without a simulated step, devices count as always busy.
  Map results(const Candidate& candidate, Time step_time, const Step* step) {
    const Count used = candidate.plan.devices();
    const Time time = step_time * steps();
    const std::span<const int> devices = std::span(placement_.devices()).first(used);
    auto [entry, added] = at_full_load_.try_emplace(used);
    if (added) {
      for (Count rank = 0; rank < used; ++rank)
        entry->second.first += placement_.kinds()[placement_.kind_of(rank)]->rated[static_cast<int>(job_.precision)];
      entry->second.second = machine_.draw(devices, [](std::size_t) { return 1; });
    }
    const std::optional<Power> draw = step != nullptr
                                          ? machine_.draw(devices, [&](std::size_t rank) { return step->busy[rank]; })
                                          : entry->second.second;
    Map plan = describe_plan(candidate.plan, estimator_.tiers());
    if (per_domain_ > 0) plan.set("per_domain", placement_.largest_domain());
    Map record{{"step_time", step_time},
               {"tokens_per_s", Rate{job_.tokens() / step_time.value}},
               {"mfu", model_flops_ / (entry->second.first * step_time)},
               {"peak_memory", candidate.fit.peak},
               {"time", time},
               {"energy", energy_of(draw, time)},
               {"devices_used", used},
               {"exposed_communication", Time{}},
               {"goodput", 1.0},
               {"time_to_train", time},
               {"plan", std::move(plan)}};
    if (const double failures = machine_.failure_rate(used); failures > 0) {
      const Bytes state{parameters_ * (job_.width() + job_.software.optimizer_bytes)};
      const Time checkpoint = state / (read<Bandwidth>(workload_, "checkpoint_bandwidth") * real(used));
      const auto [interval, goodput] =
          checkpointing(Time{1 / failures}, checkpoint, read<Time>(workload_, "restart_time") + checkpoint);
      if (!std::isfinite(time.value / goodput))
        fail(Code::Range, {},
             text("`{}` would never finish: its devices fail every {}, sooner than they can restart", workload_.name(),
                  show(Time{1 / failures})));
      record.set_all({{"goodput", goodput}, {"time_to_train", time / goodput}, {"checkpoint_interval", interval}});
    }
    return record;
  }

  const Request& request_;
  Object& workload_;
  Machine& machine_;
  Count per_domain_;
  Placement placement_;
  Job job_;
  Flops model_flops_ = job_.model_flops();
  double parameters_ = job_.stack.parameters();
  PlanChoices choices_;
  Estimator estimator_;
  std::map<Count, std::pair<FlopRate, std::optional<Power>>> at_full_load_;  ///< by the number of devices
  Run run_;
};

}  // namespace

void check_training(passes::Binding& binding, Object& workload) {
  const Job job = read_job(workload, false);
  check_imbalance(workload, job.model);
  Count devices = 0;
  Bytes capacity;
  for (const Stock& sort : able_to_run(inventory(binding, workload), job.precision, workload, "precision")) {
    devices += sort.count;
    capacity += sort.device.capacity * real(sort.count);
  }
  check_choices(workload, job, read_choices(workload), devices);

  const bool offloads = std::ranges::any_of(read_list<Value>(*read<Object*>(workload, "plan"), "offload"),
                                            [](const Value& target) { return !target.none(); });
  const double each = job.width() + job.software.gradient_bytes + (offloads ? 0 : job.software.optimizer_bytes);
  const double parameters = job.stack.parameters();
  const Bytes state{parameters * each};
  need_capacity(workload, "model",
                text("{} weights x {} bytes with their gradients{} are", show(parameters), each,
                     offloads ? "" : " and optimizer state"),
                state, devices, capacity, ", before any activation");
}

/// Groups of a power of two straddle domains of 72 unless 8 devices of each stay idle, so both ways are tried.
Run run_training(const Request& request) {
  Machine machine(request.binding, request.workload, request.options.boost);
  std::vector<Count> options = read_list<Count>(*read<Object*>(request.workload, "plan"), "per_domain");
  if (options.empty()) options.push_back(0);
  std::optional<Run> best;
  std::optional<Diagnostic> first_fault;
  const auto rank = [&](const Run& run) {
    return std::tuple(request.acceptable && !request.acceptable(run.results), run.warnings.all().size(),
                      run.results.field("step_time")->number()->value);
  };
  for (std::size_t i = 0; i < options.size(); ++i) {
    try {
      Trainer trainer(request, machine, options[i]);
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
