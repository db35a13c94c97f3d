// The `serving` workload: a fleet on each kind of device, with the load divided among them.
#include <list>
#include <numeric>
#include <set>

#include <llvm/ADT/STLExtras.h>
#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/workloads/serving/cells.h"
#include "runtime/workloads/serving/inputs.h"
#include "runtime/workloads/serving/operating_point.h"
#include "runtime/workloads/serving/report.h"
#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/serving/steady.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {
namespace {

using namespace serving;

constexpr Count kConfirmed = 3;
constexpr Count kSteered = 12;
constexpr Count kTrialRequests = 20'000;  ///< of a long trace, on which plans are compared

std::vector<TitledProgram> programs_of(const Fleet& fleet) {
  const Service& service = fleet.main.pricer->service();
  const Layout& reading = (fleet.prefill ? *fleet.prefill : fleet.main).layout();
  const passes::Tokens prompt{.prompts = {1, std::round(service.lengths.input)}};
  const passes::Tokens batch{.decodes = {real(ceil_div(fleet.main.max_batch, fleet.main.layout().lanes())),
                                         std::round(service.lengths.context), real(service.draft_tokens + 1)}};
  return {{"the prefill of one mean prompt", iteration_program(service, reading, prompt)},
          {"the decode of a full batch", iteration_program(service, fleet.main.layout(), batch)}};
}

class Server {
 public:
  /// It uses the division of that number among `divisions_into_cells`, or the last.
  Server(const Request& request, const ServingWorkload& workload, Machine& machine, std::size_t division)
      : request_(request),
        workload_(workload),
        machine_(machine),
        division_(division),
        service_(service_of(workload_, machine_.device(machine_.processors().front()), request.options.data)),
        load_(load_of(workload_, service_)) {}

  // These three are known once it has run.
  std::size_t divisions() const { return divisions_; }
  const std::vector<std::string>& quirks() const {
    static const std::vector<std::string> none;
    return service_.log != nullptr ? service_.log->quirks : none;
  }
  /// Under a given load it is the latency that counts.
  Time pace() const { return pace_; }

  Run run() {
    make_planners();
    divide_load();
    const bool simulating = request_.options.fidelity == Fidelity::Simulate;
    std::vector<OperatingPoint> chosen;
    for (Cell& cell : cells_) {
      cell.options = cell.planner.rank(cell.load);
      OfferedLoad trial = cell.load;
      trial.most = kTrialRequests;
      if (simulating)
        cell.options =
            cell.planner.confirm(cell.options, trial, request_.requirements != nullptr ? kSteered : kConfirmed);
      chosen.push_back(cell.options.front());
    }
    if (request_.requirements != nullptr) steer(chosen);
    if (simulating && load_.recorded && count_of(service_.log->entries) > kTrialRequests) {
      for (auto [point, cell] : llvm::zip(chosen, cells_)) point = find_operating_point(point, cell.load);
    }
    if (simulating) refuse_if_unmet(chosen);

    Run run{results(chosen)};
    const Metrics all = combine(chosen);
    pace_ = asks_for_most(load_) ? 1 / all.tokens_per_s : all.latency(service_.lengths.output);
    if (all.overloaded || !at_most(lateness(service_, all), 1)) pace_ = kForever;
    if (request_.options.keep_programs) run.programs = programs_of(chosen.front().fleet);
    if (!simulating) return run;
    auto& explained = std::get<ServingResults>(run.results);
    for (const Cell& cell : cells_) explained.plans_priced += cell.planner.priced();
    explain(machine_, chosen, explained);
    warn(run.warnings);
    if (request_.options.keep_timeline) {
      Timeline timeline;
      simulate(chosen.front().fleet, chosen.front().load, nullptr, &timeline);
      run.timeline = std::make_shared<const Timeline>(std::move(timeline));
    }
    return run;
  }

 private:
  struct Cell {
    Planner planner;
    OfferedLoad load;
    std::vector<OperatingPoint> options;
  };

  ServingResults results(std::span<const OperatingPoint> points) { return results_of(machine_, points); }

  std::vector<Group> kinds_of(const std::optional<std::vector<int>>& on) {
    const std::set<int> wanted = on ? std::set<int>(on->begin(), on->end()) : std::set<int>();
    Group devices;
    std::ranges::copy_if(machine_.processors(), std::back_inserter(devices), [&](int number) {
      const Device& device = machine_.device(number);
      return (!on || wanted.contains(number)) && service_.can_run_on(device);
    });
    std::vector<std::vector<Group>> divisions = divisions_into_cells(machine_, devices);
    divisions_ = std::max(divisions_, divisions.size());
    return std::move(divisions[std::min(division_, divisions.size() - 1)]);
  }

  /// One plan space for each kind; or, where a pool says what it is `on`, one for the most numerous kind of each pool.
  std::vector<PlanSpace> plan_spaces() {
    PlanSpace space{.choices = workload_.plan};
    std::optional<std::vector<int>> prefill = selected_devices(request_.system, space.choices.prefill.on);
    std::optional<std::vector<int>> decoding = selected_devices(request_.system, space.choices.decode.on);
    std::vector<PlanSpace> all;
    if (!prefill && !decoding) {
      for (const Group& kind : kinds_of(std::nullopt)) {
        space.main_devices = space.prefill_devices = kind;
        all.push_back(space);
      }
      if (all.empty())
        fail(Code::Plan, Subject(workload_, workload_.failed).at(),
             text("every device that could run `{}` has failed", workload_.name));
      return all;
    }
    const auto others = [&](const std::vector<int>& taken) {
      std::vector<int> rest = machine_.processors();
      const std::set<int> used(taken.begin(), taken.end());
      std::erase_if(rest, [&](int device) { return used.contains(device); });
      return rest;
    };
    const auto pick = [&](const std::vector<int>& devices, const PoolChoices& choices, std::string_view pool) {
      const std::vector<Group> kinds = kinds_of(devices);
      if (kinds.empty()) {
        throw Failure({Code::Plan,
                       (choices.on ? Subject(choices, choices.on) : Subject(workload_, workload_.plan)).at(),
                       text("the `{}` pool of `{}` has no device that runs {}", pool, workload_.name,
                            dtype_name(service_.needed_types().front())),
                       "give each pool an `on` inside the workload's own"});
      }
      const auto part = [&](const Group& kind) { return &machine_.network().device(kind.front()); };
      mixed_pool_ |= std::ranges::count(kinds, part(kinds.front()), part) < count_of(kinds);
      return std::ranges::max(kinds, {}, &Group::size);
    };
    space.prefill_devices = pick(prefill ? *prefill : others(*decoding), space.choices.prefill, "prefill");
    space.main_devices = pick(decoding ? *decoding : others(*prefill), space.choices.decode, "decode");
    return {space};
  }

  /// A kind that cannot hold the model stays idle. Pinned `replicas` go to the first kind that can hold them all, or
  /// else to each by its share of the devices.
  void make_planners() {
    std::vector<PlanSpace> all = plan_spaces();
    std::ranges::stable_sort(all, std::greater<>(), [&](const PlanSpace& space) {
      return machine_.device(space.main_devices.front()).bandwidth;
    });
    const bool pinned = !workload_.plan.prefill.replicas.empty() || !workload_.plan.decode.replicas.empty();
    Diagnostics faults;
    const auto add = [&](const PlanSpace& space) {
      return attempt(faults, [&] { cells_.push_back({Planner(service_, machine_, space, workload_)}); });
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
        if (!asks_for_most(cell.load)) trial.push_back(cell.planner.rank(cell.load).front());
      }
      const Metrics all = combine(trial);
      const std::tuple standing(all.overloaded, std::max(1.0, lateness(service_, all)),
                                all.latency(service_.lengths.output));
      if (count < cells_.size() && (all.overloaded || standing >= best)) continue;
      best = standing;
      used = count;
    }
    share_among(used);
    if (!asks_for_most(load_)) cells_.remove_if([](const Cell& cell) { return asks_for_most(cell.load); });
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
      const double clients = real(load_.concurrency);
      cell.load = {std::llround(clients * (before + share)) - std::llround(clients * before), load_.rate * share,
                   load_.recorded, share};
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
      if (const Metrics all = combine(trial); !all.overloaded && lateness(service_, all) < 0.99) return trial;
    }
    return {};
  }

  bool is_acceptable(std::span<const OperatingPoint> points) {
    const Metrics all = combine(points);
    return !all.overloaded && at_most(lateness(service_, all), 1) && request_.is_met_by(results(points));
  }

  Metrics measure(const Fleet& fleet, const OfferedLoad& load) const {
    return request_.options.fidelity == Fidelity::Simulate ? simulate(fleet, load) : steady_under_load(fleet, load);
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
      if (asks_for_most(load_)) {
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
        if (!asks_for_most(load_) || all.in_flight <= real(count_of(trial))) break;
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

  void refuse_if_unmet(std::span<const OperatingPoint> chosen) {
    const Metrics all = combine(chosen);
    if (!all.overloaded && at_most(lateness(service_, all), 1)) return;
    const std::string plan = plan_in_words(results(chosen).plan);
    const Service& service = service_;
    const bool first = service.max_ttft && all.ttft_p99 / *service.max_ttft == lateness(service, all);
    const std::optional<Time>& limit = first ? workload_.max_ttft : workload_.max_tpot;

    // What it could carry instead.
    std::vector<OperatingPoint> most = load_.recorded ? slowed_down(chosen) : std::vector<OperatingPoint>();
    for (Cell& cell : cells_) {
      if (!asks_for_most(load_) && !load_.recorded)
        most.push_back(cell.planner.confirm(cell.planner.rank({}), {}, 1).front());
    }
    const Metrics reach = most.empty() ? all : combine(most);
    const bool reachable = !most.empty() && at_most(lateness(service, reach), 1);
    const std::string carried =
        text("{:.4g} requests a second ({} output tokens a second, {} in flight)", reach.requests_per_s.value,
             grouped(std::llround(reach.tokens_per_s.value)), grouped(std::llround(reach.in_flight)));
    const bool limited = service.max_ttft || service.max_tpot;
    Diagnostic fault;
    if (all.overloaded) {
      fault = fault_in(
          workload_.rate ? Subject(workload_, workload_.rate) : Subject(workload_, workload_.requests), Code::Overload,
          text("`{}` cannot carry {:.4g} requests a second: its queue would grow without end. The most "
               "that it can carry{} is {}",
               workload_.name, load_.rate.value, reachable && limited ? " within its limits" : "",
               reachable ? carried : text("{:.4g} requests a second, with {}", all.requests_per_s.value, plan)),
          "lower `rate`, or add devices");
      fault.excess = std::max(0.0, load_.rate / all.requests_per_s - 1);
    } else {
      const Time reached = first ? all.ttft_p99 : all.tpot_p99;
      const Subject field(workload_, limit);
      fault = fault_in(field, Code::LatencyLimit,
                       text("no plan for `{}` meets `{}` of {}{}: the best ({}) reaches a 99th percentile of {} to the "
                            "first token and {} for each further one",
                            workload_.name, field.name(), show(*limit),
                            asks_for_most(load_) ? ", even at the lightest load" : " at this load", plan,
                            show(all.ttft_p99), show(all.tpot_p99)),
                       text("allow {}{}", show(reached * 1.001),
                            reachable ? ", or offer at most " + carried : ", or use faster devices"));
      fault.excess = lateness(service, all) - 1;
    }
    throw Failure(std::move(fault));
  }

  void warn(Diagnostics& warnings) {
    for (const std::string& quirk : quirks()) warnings.add({Code::DataQuirk, workload_.requests.at, quirk});
    const auto idle = [&](const auto& member, bool without_effect, std::string_view why) {
      warn_if_idle(warnings, {workload_, member}, without_effect, why);
    };
    idle(workload_.burstiness, load_.recorded || load_.concurrency > 0 || (asks_for_most(load_) && !service_.max_ttft),
         "no arrivals are drawn: that takes a `rate` or a `max_ttft`");
    idle(workload_.shared_prefix, !service_.software.prefix_caching, "the software has no `prefix_caching`");
    idle(workload_.acceptance_rate, service_.draft_tokens == 0, "`draft_tokens` is 0");
    idle(workload_.draft_model, service_.draft_tokens == 0, "`draft_tokens` is 0");
    idle(workload_.routing_imbalance, service_.imbalance > 1 && service_.model.experts == 0,
         "the model has no experts");
    if (const Count most = service_.model.max_context; most > 0 && service_.lengths.longest > real(most)) {
      warnings.add(fault_in(
          workload_.requests ? Subject(workload_, workload_.requests) : Subject(workload_, workload_.input_tokens),
          Code::PastContext,
          text("a request of {} tokens is longer than the {} that `{}` was made for",
               grouped(std::llround(service_.lengths.longest)), grouped(most), service_.model.name),
          "engines refuse it; for a model whose context is extended, set its `max_context`"));
    }
    const bool timed = service_.log != nullptr && service_.log->timed;
    idle(workload_.recorded_arrivals, !timed, "there are no recorded times");
    idle(workload_.request_time_unit, !timed, "there are no recorded times");
    idle(workload_.request_block_tokens, service_.log == nullptr || service_.log->blocks.empty(),
         "no request has `hash_ids`");
    if (mixed_pool_)
      warnings.add(fault_in({workload_, workload_.plan}, Code::NoEffect,
                            "a pool holds several kinds of device, and uses only the most numerous"));
  }

  const Request& request_;
  const ServingWorkload& workload_;
  Machine& machine_;
  std::size_t division_;
  std::size_t divisions_ = 1;
  Service service_;
  OfferedLoad load_;
  std::list<Cell> cells_;
  bool mixed_pool_ = false;
  Time pace_;
};

}  // namespace

void check_inputs(passes::BuiltSystem system, const ServingWorkload& workload) {
  std::vector<Stock> stock = inventory(system.root, workload);
  const Service service = service_of(workload, stock.front().device, nullptr);
  load_of(workload, service);
  for (const Dtype dtype : service.needed_types()) {
    try {
      stock = able_to_run(
          std::move(stock), plain_type(dtype),
          workload.activations.empty() ? Subject(workload, workload.weights) : Subject(workload, workload.activations));
    } catch (Failure& failure) {
      if (failure.diagnostic.code == Code::Dtype && low_precision(dtype))
        failure.diagnostic.help = "add `activations = bf16` to keep the weights narrow and compute in 16 bits";
      throw;
    }
  }
  stock = able_to_run(std::move(stock), service.kv_cache, {workload, workload.kv_cache});
  Count devices = 0;
  Bytes capacity;
  for (const Stock& kind : stock) {
    devices += kind.count;
    capacity += kind.device.capacity * real(kind.count);
  }
  const ServingChoices& plan = workload.plan;
  Diagnostics faults;
  const auto has_layouts = [&](const PoolChoices& choices) {
    std::optional<Flaw> why;
    const bool found = !layouts(service, choices, devices, why).empty();
    if (!found) faults.add(pool_fault(workload, choices, *why));
    return found;
  };
  if (std::ranges::none_of(plan.separate, [&](bool disaggregated) {
        return disaggregated ? has_layouts(plan.prefill) && has_layouts(plan.decode) : has_layouts(plan);
      }))
    throw Failure(faults.all().front());
  const passes::Precision precision = service.precision_of(service.model);
  need_capacity({workload, workload.model},
                text("{} weights in {} are", show(service.stack.parameters()),
                     in_words(types_by_role(service.stack, precision.weights))),
                service.stack.weight_bytes(precision), devices, capacity, ", before any cache");
}

Run map_and_run(const Request& request, const ServingWorkload& workload) {
  Machine machine = request.machine(workload);
  std::optional<Run> best;
  std::pair<bool, Time> best_standing;
  std::optional<Diagnostic> nearest_miss;
  for (std::size_t division = 0, divisions = 1; division < divisions; ++division) {
    Server server(request, workload, machine, division);
    try {
      Run run = server.run();
      const std::pair standing(!request.is_met_by(run.results), server.pace());
      if (!best || standing < best_standing) {
        best = std::move(run);
        best_standing = standing;
      }
    } catch (Failure& failure) {
      // A trace that was misread is a likely cause.
      for (const std::string& quirk : server.quirks())
        failure.diagnostic.notes.push_back({workload.requests.at, quirk});
      nearest_miss = std::move(failure.diagnostic);  // the last division has the most devices in a cell
    }
    divisions = std::max(divisions, server.divisions());
  }
  if (!best) throw Failure(std::move(*nearest_miss));
  return std::move(*best);
}

}  // namespace xhs::runtime
