// The `rl` workload: a finite run of a service, a training step and a collective, in turn on all devices or side by
// side on two pools.
#include <numeric>

#include "ir/support/units.h"
#include "passes/layers/stack.h"
#include "runtime/cost/collective.h"
#include "runtime/simulator/memory_tier.h"
#include "runtime/workloads/rl/phases.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

/// Of measured steps on models that were left out of the fit: see docs/accuracy.md.
constexpr double kSpread = 0.31;

/// One placement, with the runs of its phases.
struct Arrangement {
  RlResults results;
  Run generation;
  Run update;
};

class PostTraining {
 public:
  PostTraining(const Request& request, const RlWorkload& workload)
      : request_(request), workload_(workload), machine_(request.machine(workload)), devices_(machine_.processors()) {
    std::ranges::sort(devices_);
  }

  Run run() {
    const RlChoices& plan = workload_.plan;
    const bool only_split = plan.placement.empty() && !plan.generation_devices.empty();
    const auto allows = [&](RlPlacement placement) {
      return plan.placement.empty() || std::ranges::count(plan.placement, placement) > 0;
    };
    if (allows(RlPlacement::Colocated) && !only_split) consider(0);
    if (allows(RlPlacement::Separate) && plan.generation_devices.empty()) balance_pools();
    for (const Count generating : allows(RlPlacement::Separate) ? plan.generation_devices : std::vector<Count>())
      consider(generating);
    if (tried_.empty() && faults_.failed()) throw Failure(faults_.all().front());
    if (tried_.empty())
      throw Failure(fault_in({plan, plan.placement}, Code::Plan, "separate pools need at least two devices"));

    // Estimates rank the trainer's plans well, so only the best of each placement is replayed.
    std::ranges::stable_sort(tried_, {}, [&](const Arrangement& own) { return request_.standing(own.results); });
    std::vector<Arrangement> finalists;
    for (const Arrangement& own : tried_) {
      const RlPlan& tried = own.results.plan;
      if (std::ranges::any_of(
              finalists, [&](const Arrangement& other) { return other.results.plan.placement == tried.placement; }))
        continue;
      finalists.push_back(simulating()
                              ? arrange(own.generation,
                                        tried.placement == RlPlacement::Separate ? tried.generation_devices : 0,
                                        Fidelity::Simulate)
                              : own);
    }
    Arrangement& best = *std::ranges::min_element(
        finalists, {}, [&](const Arrangement& own) { return request_.standing(own.results); });
    for (const Arrangement& own : finalists)
      best.results.alternatives.emplace_back(std::string(name_of(own.results.plan.placement)), own.results.step_time);
    return report(std::move(best));
  }

 private:
  bool simulating() const { return request_.options.fidelity == Fidelity::Simulate; }
  bool is_ideal() { return machine_.device(devices_.front()).calibration.ideal; }
  Count batches_in_flight(Count generating) const { return generating > 0 ? std::max<Count>(1, workload_.lag) : 1; }
  /// The engines lie at the end. With 0 of their own, they have all.
  Group engines(Count generating) const {
    return {generating > 0 ? devices_.end() - generating : devices_.begin(), devices_.end()};
  }
  Group trainers(Count generating) const { return {devices_.begin(), devices_.end() - generating}; }

  template <class Phase>
  Run run_phase(const Phase& phase, Group devices, Fidelity fidelity) const {
    Options options = request_.options;
    options.fidelity = fidelity;
    options.keep_traffic = options.keep_traffic && std::same_as<Phase, TrainingWorkload>;
    const Allotment allotment{.devices = std::move(devices), .on_trial = true};
    return map_and_run({request_.system, options, nullptr, request_.last_resorts, request_.only_sound, allotment},
                       phase);
  }

  /// Says whether the engines are the side that is short of devices.
  bool consider(Count generating) {
    bool engines_lack = true;
    attempt(faults_, [&] {
      if (generating >= count_of(devices_)) {
        throw Failure(fault_in({workload_.plan, workload_.plan.generation_devices}, Code::Plan,
                               text("{} that generate leave none of {} to train", counted(generating, "device"),
                                    grouped(count_of(devices_)))));
      }
      // No closed form knows the tail, so rollouts are simulated for an estimate too.
      Run generation = run_phase(rl::generation_of(workload_, batches_in_flight(generating)), engines(generating),
                                 Fidelity::Simulate);
      engines_lack = false;
      const RlResults& own =
          tried_.emplace_back(arrange(std::move(generation), generating, Fidelity::Estimate)).results;
      engines_lack = own.generation_time > own.scoring_time + own.training_time;
    });
    return engines_lack;
  }

  /// Halves its way to the eighth at which both pools take as long, in whole nodes where there are several.
  void balance_pools() {
    constexpr Count kSteps = 8;
    const Count nodes = count_of(partition(devices_, [&](int device) { return machine_.network().node(device); }));
    const Count units = nodes > 1 ? nodes : count_of(devices_);
    const Count steps = std::min(kSteps, units);
    for (Count too_few = 0, enough = steps; enough - too_few > 1;) {
      const Count middle = std::midpoint(too_few, enough);
      (consider(units * middle / steps * count_of(devices_) / units) ? too_few : enough) = middle;
    }
  }

  /// Every engine's ranks are sent the whole model and keep their part, as verl and NeMo-RL do it: gathered from the
  /// shards around them, or broadcast by one of the trainer's.
  Time weights_transfer(Count generating) {
    CollectiveWorkload transfer{{{workload_.name, {workload_.origin.at}},
                                 workload_.on,
                                 workload_.failed,
                                 workload_.slow,
                                 workload_.slow_speed}};
    transfer.op = generating > 0 ? Collective::Broadcast : Collective::AllGather;
    transfer.size = Bytes{parameters_ * bytes_of(rl::rollout_type(workload_))};
    Group ranks = engines(generating);
    if (generating > 0) ranks.insert(ranks.begin(), devices_.front());
    return common(run_phase(transfer, std::move(ranks), Fidelity::Simulate).results).time;
  }

  /// To the host's memory and back, for each of these devices at once. A machine without hosts has no room for it.
  Time parking(const Group& devices, Bytes each, Bytes beside) {
    if (each == Bytes{} || machine_.system().totals.census(machine_.system().root).cpus == 0) return {};
    const MemoryTier host = find_memory_tier(machine_, devices, {.host = true}, workload_.origin.at);
    if (each + beside > host.capacity) {
      Diagnostic fault = fault_in({workload_, workload_.plan}, Code::OutOfMemory,
                                  text("`{}` parks {} of each device's state in the host's memory, which has {} for it",
                                       workload_.name, show(each + beside), show(host.capacity)),
                                  "add devices or memory, or use `placement = separate`");
      fault.excess = (each + beside) / host.capacity - 1;
      throw Failure(std::move(fault));
    }
    const Bandwidth rate = std::min(host.link, host.memory);
    return 2 * each / (is_ideal() ? rate : std::min(rate, workload_.paging_rate));
  }

  Arrangement arrange(Run generation, Count generating, Fidelity fidelity) {
    const Group training = trainers(generating);
    const TrainingWorkload one_update = rl::update_of(workload_);
    Arrangement own{.generation = std::move(generation), .update = run_phase(one_update, training, fidelity)};
    const auto& served = std::get<ServingResults>(own.generation.results);
    const auto& trained = std::get<TrainingResults>(own.update.results);
    const double updates = ratio(workload_.rollouts, one_update.global_batch.front());
    const bool separate = generating > 0;
    RlResults& results = own.results;
    results.generation_time = served.time / real(batches_in_flight(generating));
    results.tail_share = 1 - served.latency / served.time;
    results.training_time = updates * trained.step_time;
    // The policy's log-probabilities are computed again by the trainer, and the reference model waits on the host.
    const Bytes reference = workload_.reference_model ? trained.memory.weights : Bytes{};
    const double tokens = real(workload_.rollouts) * (workload_.input_tokens.mean + workload_.output_tokens.mean);
    const Time controller = is_ideal() ? Time{} : tokens * workload_.controller_time;
    const Time forward = (workload_.reference_model ? 2 : 1) * updates * own.update.forward_pass;
    const Time swapping = parking(training, reference, {});
    results.scoring_time = controller + forward + swapping;
    // Where the phases take turns, each side's state waits on the host while the other runs.
    const Time transfer = weights_transfer(generating);
    const Time turning = separate ? Time{}
                                  : parking(training, trained.memory.weights + trained.memory.optimizer, reference) +
                                        parking(training, served.memory.weights, reference);
    results.sync_time = transfer + turning;

    const Time learning = results.scoring_time + results.training_time;
    const bool overlaps = separate && workload_.lag > 0;
    const Time waiting = overlaps ? std::max(Time{}, results.generation_time - learning) : results.generation_time;
    results.step_time = waiting + learning + results.sync_time;
    results.breakdown = {{"generation", waiting},
                         {"controller", controller},
                         {"scoring", forward},
                         {"training", results.training_time},
                         {"parking", swapping + turning},
                         {"transfer", transfer}};
    results.time = real(workload_.steps) * results.step_time;
    results.devices_used =
        separate ? served.devices_used + trained.devices_used : std::max(served.devices_used, trained.devices_used);
    results.tokens_per_s = tokens / results.step_time;
    results.tokens_per_s_per_device = results.tokens_per_s / real(results.devices_used);
    results.peak_memory = std::max(served.peak_memory, trained.peak_memory);
    results.plan = {separate ? RlPlacement::Separate : RlPlacement::Colocated, count_of(engines(generating)),
                    count_of(training), served.plan, trained.plan};
    add_energy(served, trained, results);
    return own;
  }

  /// All devices idle throughout, and each phase adds what it draws above that.
  void add_energy(const ServingResults& served, const TrainingResults& trained, RlResults& results) {
    const std::optional<Power> idle = machine_.draw(devices_, [](std::size_t) { return 0; });
    if (!idle || !served.energy || !trained.energy) return;
    const Power each = *idle / real(count_of(devices_));
    const Power generating = *served.energy / served.time - each * real(served.devices_used);
    const Power learning = *trained.energy / trained.time - each * real(trained.devices_used);
    results.energy = real(workload_.steps) *
                     (each * real(results.devices_used) * results.step_time + generating * results.generation_time +
                      learning * (results.scoring_time + results.training_time));
  }

  Run report(Arrangement best) {
    RlResults& results = best.results;
    const Calibration& calibration = machine_.device(devices_.front()).calibration;
    Appraisal appraisal;
    appraisal.departs(
        "it rests on the steps of one framework, whose rewards are quick to check and which uses no tools",
        calibration.ideal ? 0 : kSpread);
    if (common(best.update.results).pricing.generic) appraisal.lacks("the device has no measurements", kSpread / 2);
    if (machine_.system().totals.census(machine_.system().root).cpus == 0)
      appraisal.assumes("state is parked at no cost, since the system has no hosts");
    appraisal.apply(results, calibration, std::nullopt,
                    {{"step_time", results.step_time.value},
                     {"tokens_per_s", results.tokens_per_s.value},
                     {"time", results.time.value}});
    results.transport = transport_of(machine_, devices_);
    Run run{.timeline = best.update.timeline,
            .trace = std::move(best.update.trace),
            .programs = std::move(best.update.programs),
            .traffic = std::move(best.update.traffic)};
    for (Round& round : run.traffic) round.share = results.training_time / results.step_time;
    for (const Diagnostic& warning : best.update.warnings.all()) run.warnings.add(warning);
    const bool never_apart = workload_.plan.placement == std::vector{RlPlacement::Colocated};
    warn_if_idle(run.warnings, {workload_, workload_.lag}, results.plan.placement == RlPlacement::Colocated,
                 "the phases are `colocated`");
    warn_if_idle(run.warnings, {workload_.plan, workload_.plan.generation_devices}, never_apart,
                 "the phases are `colocated`");
    run.results = std::move(results);
    return run;
  }

  const Request& request_;
  const RlWorkload& workload_;
  Machine machine_;
  Group devices_;
  double parameters_ = passes::Stack(workload_.model).parameters();
  std::vector<Arrangement> tried_;
  Diagnostics faults_;
};

}  // namespace

void check_inputs(passes::BuiltSystem system, const RlWorkload& workload) {
  if (workload.rollouts % workload.update_batch.value_or(workload.rollouts) != 0) {
    throw Failure(fault_in({workload, workload.update_batch}, Code::Range,
                           text("an `update_batch` of {} does not divide the {}",
                                grouped(workload.update_batch.value_or(0)), counted(workload.rollouts, "rollout"))));
  }
  check_inputs(system, rl::update_of(workload));
  check_inputs(system, rl::generation_of(workload, 1));
}

Run map_and_run(const Request& request, const RlWorkload& workload) { return PostTraining(request, workload).run(); }

}  // namespace xhs::runtime
