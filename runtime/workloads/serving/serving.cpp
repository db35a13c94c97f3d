// The `serving` workload: a fleet on each kind of device, with the load divided among them.
#include <list>

#include <llvm/ADT/STLExtras.h>
#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/workloads/serving/evidence.h"
#include "runtime/workloads/serving/frontier.h"
#include "runtime/workloads/serving/inputs.h"
#include "runtime/workloads/serving/plan_spaces.h"
#include "runtime/workloads/serving/report.h"
#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/serving/traffic.h"
#include "runtime/workloads/serving/warnings.h"
#include "runtime/workloads/serving/windows.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

using namespace serving;

constexpr std::string_view kBothWays = "plan { separate = [false, true] }";
constexpr Count kSteered = 12;
constexpr Count kTrialRequests = 20'000;  ///< of a long trace, on which plans are compared

std::vector<TitledProgram> programs_of(const Fleet& fleet) {
  const Service& service = fleet.main.service();
  const auto program = [](const Pool& pool, const passes::Tokens& tokens) {
    return iteration_program(pool.service(), pool.layout(), pool.pricer->cut(), tokens);
  };
  const passes::Tokens prompt{.prompts = {1, std::round(service.lengths.input)}};
  const passes::Tokens batch{.decodes = {real(ceil_div(fleet.main.max_batch, fleet.main.layout().lanes())),
                                         std::round(service.lengths.context), real(service.draft_tokens + 1)}};
  return {{"the prefill of one mean prompt", program(fleet.reading(), prompt)},
          {"the decode of a full batch", program(fleet.main, batch)}};
}

/// One arrangement's fleets under the workload's load.
class Server {
 public:
  Server(const Request& request, PoolMaker& maker, const Services& services, const Arrangement& arrangement)
      : request_(request),
        workload_(maker.workload()),
        machine_(maker.machine()),
        maker_(maker),
        services_(services),
        service_(*services.whole),
        arrangement_(arrangement),
        load_(load_of(workload_, service_)) {}

  /// The lower, the better. Under a given load it is the latency that counts. Throws a Failure.
  std::pair<bool, Time> choose() {
    make_planners();
    divide_load();
    for (Cell& cell : cells_) {
      cell.options = cell.planner.rank(cell.load, simulating());
      OfferedLoad trial = cell.load;
      trial.most = load_.most > 0 ? std::min(load_.most, kTrialRequests) : kTrialRequests;
      if (simulating())
        cell.options = cell.planner.confirm(cell.options, trial, request_.requirements != nullptr ? kSteered : 1);
      chosen_.push_back(cell.options.front());
    }
    if (request_.requirements != nullptr) steer(chosen_);
    if (simulating() && load_.recorded && count_of(service_.log->entries) > kTrialRequests) {
      for (auto [point, cell] : llvm::zip(chosen_, cells_)) point = find_operating_point(point, cell.load);
    }
    if (simulating()) refuse_if_unmet(chosen_);
    const Metrics all = combine(chosen_);
    const Time pace = asks_for_most(load_) ? 1 / all.tokens_per_s : all.latency(service_.lengths.output);
    return {!request_.is_met_by(results(chosen_)), meets_limits(service_, all) ? pace : kForever};
  }

  /// Once it has chosen.
  Run report() {
    Run run{results(chosen_)};
    if (request_.options.keep_programs) run.programs = programs_of(chosen_.front().fleet);
    auto& explained = std::get<ServingResults>(run.results);
    add_windows(machine_, workload_, chosen_, simulating(), request_.allotment.lends, explained);
    const Metrics all = combine(chosen_);
    run.carries_load = meets_limits(service_, all) && !all.queue_grew;
    if (!simulating()) return run;
    std::vector<const Planner*> planners;
    for (const Cell& cell : cells_) {
      explained.plans_priced += cell.planner.priced();
      explained.plans_simulated += cell.planner.simulated();
      planners.push_back(&cell.planner);
    }
    explain(machine_, chosen_, explained);
    if (request_.options.keep_traffic) {
      for (const OperatingPoint& point : chosen_) add_traffic(machine_, point, run.traffic);
    }
    if (request_.allotment.on_trial) return run;
    explained.curve = trade_off(machine_, chosen_);
    if (service_.lengths.output > 1) explained.frontier = frontier_of(planners);
    if (!asks_for_most(load_)) explained.headroom = headroom();
    if (load_.rate > Rate{} && !all.queue_grew) bound_by_load(explained);
    warn(run.warnings);
    if (request_.options.keep_timeline) {
      Timeline timeline;
      simulate(chosen_.front().fleet, chosen_.front().load, nullptr, &timeline);
      run.timeline = std::make_shared<const Timeline>(std::move(timeline));
    }
    return run;
  }

 private:
  struct Cell {
    Cell(PoolMaker& maker, const Services& services, const PlanSpace& space) : planner(maker, services, space) {}

    Planner planner;
    OfferedLoad load;
    std::vector<OperatingPoint> options;
  };

  bool simulating() const { return request_.options.fidelity == Fidelity::Simulate; }
  Subject load_field() const {
    return workload_.rate.empty() ? Subject(workload_, workload_.requests) : Subject(workload_, workload_.rate);
  }
  ServingResults results(std::span<const OperatingPoint> points) {
    ServingResults all = results_of(machine_, points);
    spread_over_period(workload_, all);
    return all;
  }

  /// What the chosen fleets could carry within the limits, over what they are given, less 1. It is below 0 only where
  /// the queue of a finite run grows.
  double headroom() const {
    Rate most;
    for (const OperatingPoint& point : chosen_) {
      Fleet fleet = point.fleet;
      fleet.main.fit_memory();
      const Metrics own = find_operating_point(estimate_operating_point(fleet, {}), {}).metrics;
      most += meets_limits(service_, own) ? own.tokens_per_s : Rate{};
    }
    if (combine(chosen_).queue_grew) return std::min(0.0, most / (load_.rate * service_.lengths.output) - 1);
    return std::max(0.0, most / combine(chosen_).tokens_per_s - 1);
  }

  /// A kind that cannot hold the model stays idle. Pinned `replicas` go to the first kind that can hold them all, or
  /// else to each by its share of the devices.
  void make_planners() {
    std::vector<PlanSpace> all = arrangement_.spaces;
    std::ranges::stable_sort(all, std::greater<>(), [&](const PlanSpace& space) {
      return std::pair(space.prefill_devices != space.main_devices,
                       machine_.device(space.main_devices.front()).bandwidth);
    });
    const bool pinned = !workload_.plan.prefill.replicas.empty() || !workload_.plan.decode.replicas.empty();
    Diagnostics faults;
    const auto add = [&](const PlanSpace& space) {
      return attempt(faults, [&] { cells_.emplace_back(maker_, services_, space); });
    };
    for (const PlanSpace& space : all) {
      if (add(space) && pinned) return;
    }
    if (cells_.empty() && all.size() > 1 && workload_.plan.replicas.size() == 1) {
      Count replicas = workload_.plan.replicas.front();
      Count devices = count_of(machine_.processors());
      for (PlanSpace& space : all) {
        const Count own = std::llround(real(replicas) * ratio(count_of(space.main_devices), devices));
        space.choices.replicas = {own};
        if (own > 0 && add(space)) replicas -= own;
        devices -= count_of(space.main_devices);
      }
      if (replicas > 0) cells_.clear();
    }
    if (cells_.empty()) throw Failure(faults.all().front());
  }

  /// Each kind takes a share by what it could carry. One that cannot meet the limits takes none, if another can.
  void divide_load() {
    cells_.front().load = load_;
    if (cells_.size() == 1) return;
    for (Cell& cell : cells_) cell.options = cell.planner.rank({});
    const auto late = [&](const Cell& cell) { return lateness(service_, cell.options.front().metrics); };
    double least = late(cells_.front());
    for (const Cell& cell : cells_) least = std::min(least, late(cell));
    cells_.remove_if([&](const Cell& cell) { return late(cell) > std::max(1.0, least); });
    // Under a given load, the slowest kinds stay idle while that lowers the latency.
    std::size_t used = cells_.size();
    std::tuple<bool, double, Time> best;
    for (std::size_t count = cells_.size(); count > 0 && !asks_for_most(load_); --count) {
      share_among(count);
      std::vector<OperatingPoint> trial;
      for (Cell& cell : cells_) {
        if (has_load(cell)) trial.push_back(cell.planner.rank(cell.load).front());
      }
      const Metrics all = combine(trial);
      const std::tuple standing(all.overloaded, std::max(1.0, lateness(service_, all)),
                                all.latency(service_.lengths.output));
      if (count < cells_.size() && (all.overloaded || standing >= best)) continue;
      best = standing;
      used = count;
    }
    share_among(used);
    if (!seeks_load(load_)) cells_.remove_if([&](const Cell& cell) { return !has_load(cell); });
  }

  bool has_load(const Cell& cell) const {
    return asks_for_most(cell.load) == asks_for_most(load_) && (cell.load.count > 0) == (load_.count > 0);
  }

  /// The others get no load.
  void share_among(std::size_t count) {
    Rate all;
    std::size_t index = 0;
    for (const Cell& cell : cells_) all += index++ < count ? cell.options.front().metrics.tokens_per_s : Rate{};
    double before = 0;
    index = 0;
    for (Cell& cell : cells_) {
      const double share = index++ < count ? cell.options.front().metrics.tokens_per_s / all : 0;
      const auto part_of = [&](Count whole) {
        return std::llround(real(whole) * (before + share)) - std::llround(real(whole) * before);
      };
      cell.load = {.concurrency = part_of(load_.concurrency),
                   .rate = load_.rate * share,
                   .recorded = load_.recorded,
                   .share = share,
                   .most = load_.most,
                   .count = part_of(load_.count)};
      before += share;
    }
  }

  /// The same fleets with the trace slowed down until they keep up; empty if they never do.
  std::vector<OperatingPoint> slowed_down(std::span<const OperatingPoint> chosen) const {
    constexpr int kSteps = 30;
    std::vector<OperatingPoint> trial(chosen.begin(), chosen.end());
    for (int step = 0; step < kSteps; ++step) {
      for (OperatingPoint& point : trial) {
        point.load.rate *= step < kSteps / 3 ? 0.9 : 0.7;
        point.metrics = simulate(point.fleet, point.load);
        point.metrics.requests_per_s = point.load.rate;
      }
      if (const Metrics all = combine(trial); !all.queue_grew && lateness(service_, all) < 0.99) return trial;
    }
    return {};
  }

  bool is_acceptable(std::span<const OperatingPoint> points) {
    const Metrics all = combine(points);
    return meets_limits(service_, all) && request_.is_met_by(results(points));
  }

  Metrics measure(const Fleet& fleet, const OfferedLoad& load) const {
    return simulating() ? simulate(fleet, load) : steady_under_load(fleet, load);
  }

  /// The most replicas that meet the requirements, if all of them do not, and if they carry more than `to_beat`.
  std::optional<OperatingPoint> with_fewer_replicas(const OperatingPoint& whole, Rate to_beat) {
    constexpr Count kSteps = 256;
    const Count all = whole.fleet.main.replicas();
    if (whole.fleet.prefill || !workload_.plan.replicas.empty() || is_acceptable({&whole, 1})) return std::nullopt;
    for (Count replicas = all - 1; replicas > 0; replicas -= std::max<Count>(1, replicas / kSteps)) {
      OperatingPoint fewer = whole;
      fewer.fleet.main.devices.resize(replicas * whole.fleet.main.layout().width());
      fewer.limit = Bottleneck::Requirement;
      if (seeks_load(load_)) {
        const double share = ratio(replicas, all);
        fewer.load.rate *= share;
        fewer.load.concurrency = std::llround(std::ceil(real(fewer.load.concurrency) * share));
        fewer.metrics.tokens_per_s *= share;
        fewer.metrics.requests_per_s *= share;
        fewer.metrics.in_flight *= share;
      } else {
        fewer.metrics = steady_under_load(fewer.fleet, fewer.load);
      }
      if (fewer.metrics.overloaded || fewer.metrics.tokens_per_s <= to_beat) return std::nullopt;
      if (!is_acceptable({&fewer, 1})) continue;
      fewer.metrics = measure(fewer.fleet, fewer.load);
      if (is_acceptable({&fewer, 1})) return fewer;
    }
    return std::nullopt;
  }

  /// Tries further plans, fewer replicas, and where the load is free lighter loads, for the most tokens that meet the
  /// requirements.
  void steer(std::vector<OperatingPoint>& chosen) {
    constexpr double kStep = 0.88;
    Rate best;
    for (std::size_t rank = 0; rank < cells_.front().options.size() && (best == Rate{} || asks_for_most(load_));
         ++rank) {
      std::vector<OperatingPoint> trial;
      for (const Cell& cell : cells_) trial.push_back(cell.options[std::min(rank, cell.options.size() - 1)]);
      if (std::optional<OperatingPoint> fewer =
              trial.size() == 1 ? with_fewer_replicas(trial.front(), best) : std::nullopt) {
        best = fewer->metrics.tokens_per_s;
        chosen = {std::move(*fewer)};
      }
      for (Metrics all = combine(trial); all.tokens_per_s > best; all = combine(trial)) {
        if (is_acceptable(trial)) {
          best = all.tokens_per_s;
          chosen = trial;
        }
        if (!seeks_load(load_) || all.in_flight <= real(count_of(trial))) break;
        for (OperatingPoint& point : trial) {
          OfferedLoad& load = point.load;
          load.rate *= kStep;
          if (load.concurrency > 1) load.concurrency = std::llround(std::floor(real(load.concurrency) * kStep));
          point.metrics = measure(point.fleet, load);
          point.limit = Bottleneck::Requirement;
        }
      }
    }
  }

  /// What it could carry instead of a load that is given.
  std::vector<OperatingPoint> at_lighter_load(std::span<const OperatingPoint> chosen) {
    if (load_.recorded) return slowed_down(chosen);
    std::vector<OperatingPoint> most;
    if (asks_for_most(load_)) return most;
    for (Cell& cell : cells_) most.push_back(cell.planner.confirm(cell.planner.rank({}, true), {}, 1).front());
    return most;
  }

  void refuse_if_unmet(std::span<const OperatingPoint> chosen) {
    const Metrics all = combine(chosen);
    if (meets_limits(service_, all)) return;
    const std::string plan = plan_in_words(results(chosen).plan);
    const Service& service = service_;
    const bool first = service.max_ttft && all.ttft_p99 / *service.max_ttft == lateness(service, all);
    const std::optional<Time>& limit = first ? workload_.max_ttft : workload_.max_tpot;

    const bool advises = request_.options.advises;
    const std::vector<OperatingPoint> most = advises ? at_lighter_load(chosen) : std::vector<OperatingPoint>();
    const Metrics reach = most.empty() ? all : combine(most);
    const bool reachable = !most.empty() && at_most(lateness(service, reach), 1);
    const std::string carried =
        text("{:.4g} requests a second ({} output tokens a second, {} in flight)", reach.requests_per_s.value,
             grouped(std::llround(reach.tokens_per_s.value)), grouped(std::llround(reach.in_flight)));
    const bool limited = service.max_ttft || service.max_tpot;
    Diagnostic fault;
    if (all.overloaded) {
      fault = fault_in(
          load_field(), Code::Overload,
          text("`{}` cannot carry {:.4g} requests a second: its queue would grow without end. The most "
               "that it can carry{} is {}",
               workload_.name, load_.rate.value, reachable && limited ? " within its limits" : "",
               reachable ? carried : text("{:.4g} requests a second, with {}", all.requests_per_s.value, plan)),
          "lower `rate`, or add devices");
      fault.excess = std::max(0.0, load_.rate / all.requests_per_s - 1);
    } else {
      const Time reached = first ? all.ttft_p99 : all.tpot_p99;
      const Subject field(workload_, limit);
      const std::string otherwise = reachable ? ", or offer at most " + carried
                                    : advises ? ", or use faster devices"
                                              : "";
      fault = fault_in(field, Code::LatencyLimit,
                       text("no plan for `{}` meets `{}` of {}{}: the best ({}) reaches a 99th percentile of {} to the "
                            "first token and {} for each further one",
                            workload_.name, field.name(), show(*limit),
                            seeks_load(load_) ? ", even at the lightest load" : " at this load", plan,
                            show(all.ttft_p99), show(all.tpot_p99)),
                       text("allow at least {}{}", show(reached * 1.001), otherwise));
      fault.excess = lateness(service, all) - 1;
    }
    if (const std::optional<std::string> advice = reachable ? advise_pools(reach.tokens_per_s) : std::nullopt)
      fault.notes.push_back({Subject(workload_, workload_.plan).at(), text("{}: write `{}`", *advice, kBothWays)});
    throw Failure(std::move(fault));
  }

  /// What separate pools would carry, if the plan leaves them out unawares and that is much more than `carried`.
  std::optional<std::string> advise_pools(Rate carried) {
    constexpr double kMuchMore = 1.25;
    const ServingChoices& plan = workload_.plan;
    const bool pins_widths = !plan.tp.empty() || !plan.ep.empty() || !plan.replicas.empty() || !plan.max_batch.empty();
    const bool left_out = !is_written({plan, plan.separate}) && !plan.separate.front();
    if (!left_out || pins_widths || !service_.has_limits() || workload_.phase || service_.lengths.output <= 1 ||
        cells_.size() > 1)
      return std::nullopt;
    PlanSpace space = cells_.front().planner.space();
    space.choices.separate = {true};
    std::optional<std::string> advice;
    Diagnostics no_pools;
    attempt(no_pools, [&] {
      Planner planner(maker_, services_, space);
      if (std::ranges::max(planner.rank({}), {}, &OperatingPoint::bound).bound < kMuchMore * carried) return;
      const OperatingPoint best = find_operating_point(planner.rank({}, true).front(), {}, kMuchMore * carried);
      if (!meets_limits(service_, best.metrics) || best.metrics.tokens_per_s < kMuchMore * carried) return;
      advice = text("separate pools would carry {:.1f} times as much ({})", best.metrics.tokens_per_s / carried,
                    plan_in_words(results({&best, 1}).plan));
    });
    return advice;
  }

  void warn(Diagnostics& warnings) {
    if (service_.log != nullptr) {
      for (const std::string& quirk : service_.log->quirks)
        warnings.add({Code::DataQuirk, workload_.requests.at, quirk});
    }
    warn_of_inputs(workload_, service_, load_, warnings);
    for (const OperatingPoint& point : chosen_) warn_of_refusals(workload_, point.fleet, warnings);
    const Subject plan(workload_, workload_.plan);
    if (arrangement_.leaves_kinds_out)
      warnings.add(
          fault_in(plan, Code::NoEffect, "a pool holds several kinds of device, and uses only the most numerous"));
    const Metrics all = combine(chosen_);
    if (all.queue_grew) {
      warnings.add(
          fault_in(load_field(), Code::GrowingQueue,
                   text("the queue of `{}` grows: {:.4g} requests come in a second and {:.4g} are served, so its "
                        "latencies hold only for this run",
                        workload_.name, load_.rate.value, all.requests_per_s.value),
                   "for a lasting load, lower `rate` or add devices"));
    }
    if (!request_.options.advises || !seeks_load(load_) || chosen_.front().limit == Bottleneck::Requirement) return;
    if (const std::optional<std::string> advice = advise_pools(all.tokens_per_s))
      warnings.add(fault_in(plan, Code::BetterPlan, *advice,
                            text("write `{}`, or `separate = false` to keep one pool", kBothWays)));
  }

  const Request& request_;
  const ServingWorkload& workload_;
  Machine& machine_;
  PoolMaker& maker_;
  const Services& services_;
  const Service& service_;
  const Arrangement& arrangement_;
  OfferedLoad load_;
  std::list<Cell> cells_;
  std::vector<OperatingPoint> chosen_;
};

}  // namespace

Run map_and_run(const Request& request, const ServingWorkload& workload) {
  Machine machine = request.machine(workload);
  const Services services = services_of(workload, machine.device(machine.processors().front()), request.options.data);
  const std::vector<Arrangement> arrangements = arrangements_of(machine, workload, services);
  PoolMaker maker(machine, workload);
  std::unique_ptr<Server> best;
  std::pair<bool, Time> best_standing;
  std::optional<Diagnostic> nearest_miss;
  for (const Arrangement& arrangement : arrangements) {
    if (arrangement.last_resort && best != nullptr && !best_standing.first) continue;
    auto server = std::make_unique<Server>(request, maker, services, arrangement);
    try {
      if (const std::pair standing = server->choose(); best == nullptr || standing < best_standing) {
        best = std::move(server);
        best_standing = standing;
      }
    } catch (Failure& failure) {
      // Of the divisions, the last has the most devices in a cell.
      const PlanSpace& first = arrangement.spaces.front();
      const bool is_division = !arrangement.last_resort && (first.prefill_devices == first.main_devices ||
                                                            workload.plan.prefill.on || workload.plan.decode.on);
      if (is_division || !nearest_miss) nearest_miss = std::move(failure.diagnostic);
    }
  }
  if (best != nullptr) return best->report();
  // A trace that was misread is a likely cause.
  for (const std::string& quirk :
       services.whole->log != nullptr ? services.whole->log->quirks : std::vector<std::string>())
    nearest_miss->notes.push_back({workload.requests.at, quirk});
  throw Failure(std::move(*nearest_miss));
}

}  // namespace xhs::runtime
