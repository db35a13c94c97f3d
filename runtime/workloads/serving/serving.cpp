// The `serving` workload: a fleet on each kind of device, with the load divided among them.
#include <list>
#include <numeric>
#include <set>

#include <llvm/ADT/STLExtras.h>
#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "runtime/workloads/serving/operating_point.h"
#include "runtime/workloads/serving/read.h"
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
  explicit Server(const Request& request)
      : request_(request),
        workload_(request.workload),
        machine_(request.binding, workload_, request.options.boost),
        service_(read_service(workload_, machine_.device(machine_.processors().front()), request.options.data)),
        load_(read_load(workload_, service_)) {}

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
        cell.options = cell.planner.confirm(cell.options, trial, request_.acceptable ? kSteered : kConfirmed);
      chosen.push_back(cell.options.front());
    }
    if (request_.acceptable) steer(chosen);
    if (simulating && load_.recorded && count_of(service_.log->entries) > kTrialRequests) {
      for (auto [point, cell] : llvm::zip(chosen, cells_)) point = find_operating_point(point, cell.load);
    }
    if (simulating) refuse_if_unmet(chosen);

    Run run{results(chosen)};
    if (request_.options.keep_programs) run.programs = programs_of(chosen.front().fleet);
    if (!simulating) return run;
    run.results.set("plans_priced",
                    std::accumulate(cells_.begin(), cells_.end(), Count{0},
                                    [](Count sum, const Cell& cell) { return sum + cell.planner.priced(); }));
    run.results.set_all(explain_results(request_.binding, machine_, chosen, convert<Time>(*run.results.field("time"))));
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

  Map results(std::span<const OperatingPoint> points) { return describe_results(request_.binding, machine_, points); }

  /// Devices of one template go together, but domains that hold a slow one go apart.
  std::vector<Group> kinds_of(const std::optional<std::vector<int>>& on) {
    const passes::Network& network = machine_.network();
    const std::set<int> wanted = on ? std::set<int>(on->begin(), on->end()) : std::set<int>();
    Group devices;
    std::set<int> slowed;
    for (const int number : machine_.processors()) {
      const Device& device = machine_.device(number);
      if ((on && !wanted.contains(number)) || !device.has(service_.activations) || !device.has(service_.kv_cache))
        continue;
      devices.push_back(number);
      if (network.speed(number) < 1) slowed.insert(network.domain(number));
    }
    std::map<std::pair<const Object*, bool>, int> keys;
    return partition(devices, [&](int device) {
      return keys
          .try_emplace({&network.device(device), slowed.contains(network.domain(device))},
                       static_cast<int>(keys.size()))
          .first->second;
    });
  }

  /// One plan space for each kind; or, where a pool says what it is `on`, one for the most numerous kind of each pool.
  std::vector<PlanSpace> plan_spaces() {
    PlanSpace space = read_plan_space(workload_);
    std::optional<std::vector<int>> prefill = selected_devices(request_.binding, *space.prefill.written, "on");
    std::optional<std::vector<int>> decoding = selected_devices(request_.binding, *space.decode.written, "on");
    std::vector<PlanSpace> all;
    if (!prefill && !decoding) {
      for (const Group& kind : kinds_of(std::nullopt)) {
        space.main_devices = space.prefill_devices = kind;
        all.push_back(space);
      }
      if (all.empty())
        fail(Code::Plan, place_of(workload_, "failed"),
             text("every device that could run `{}` has failed", workload_.name()));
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
        throw Failure(
            {Code::Plan,
             is_written(*choices.written, "on") ? place_of(*choices.written, "on") : place_of(workload_, "plan"),
             text("the `{}` pool of `{}` has no device that runs {}", pool, workload_.name(),
                  dtype_name(service_.activations)),
             "give each pool an `on` inside the workload's own"});
      }
      mixed_pool_ |= kinds.size() > 1;
      return std::ranges::max(kinds, {}, &Group::size);
    };
    space.prefill_devices = pick(prefill ? *prefill : others(*decoding), space.prefill, "prefill");
    space.main_devices = pick(decoding ? *decoding : others(*prefill), space.decode, "decode");
    return {space};
  }

  /// A kind that cannot hold the model stays idle. Pinned `replicas` go to the first kind that can hold them all, or
  /// else to each by its share of the devices.
  void make_planners() {
    std::vector<PlanSpace> all = plan_spaces();
    std::ranges::stable_sort(all, std::greater<>(), [&](const PlanSpace& space) {
      return machine_.device(space.main_devices.front()).bandwidth;
    });
    const bool pinned = !all.front().prefill.replicas.empty() || !all.front().decode.replicas.empty();
    Diagnostics faults;
    const auto add = [&](const PlanSpace& space) {
      return attempt(faults, [&] { cells_.push_back({Planner(service_, machine_, space, workload_)}); });
    };
    for (const PlanSpace& space : all) {
      if (add(space) && pinned) return;
    }
    if (cells_.empty() && all.size() > 1 && all.front().colocated.replicas.size() == 1) {
      Count replicas = all.front().colocated.replicas.front();
      Count devices = count_of(machine_.processors());
      for (PlanSpace& space : all) {
        const Count own = std::llround(real(replicas) * ratio(count_of(space.main_devices), devices));
        space.colocated.replicas = {own};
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

  /// Tries further plans, and where the load is free lighter loads, for the most tokens that meet the requirements.
  void steer(std::vector<OperatingPoint>& chosen) {
    constexpr double kStep = 0.88;
    Rate best;
    for (std::size_t rank = 0; rank < cells_.front().options.size() && (best == Rate{} || asks_for_most(load_));
         ++rank) {
      std::vector<OperatingPoint> trial;
      for (const Cell& cell : cells_) trial.push_back(cell.options[std::min(rank, cell.options.size() - 1)]);
      for (Metrics all = combine(trial); all.tokens_per_s > best; all = combine(trial)) {
        if (!all.overloaded && at_most(lateness(service_, all), 1) && request_.acceptable(results(trial))) {
          best = all.tokens_per_s;
          chosen = trial;
        }
        if (!asks_for_most(load_) || all.in_flight <= real(count_of(trial))) break;
        for (OperatingPoint& point : trial) {
          OfferedLoad& load = point.load;
          load.rate *= kStep;
          if (load.concurrency > 1) load.concurrency = std::llround(std::floor(real(load.concurrency) * kStep));
          point.metrics = request_.options.fidelity == Fidelity::Simulate ? simulate(point.fleet, load)
                                                                          : steady_under_load(point.fleet, load);
          point.limit = "requirement";
        }
      }
    }
  }

  void refuse_if_unmet(std::span<const OperatingPoint> chosen) {
    const Metrics all = combine(chosen);
    if (!all.overloaded && at_most(lateness(service_, all), 1)) return;
    const std::string plan = plan_in_words(*results(chosen).field("plan")->map());
    const Service& service = service_;
    const bool first = service.max_ttft && all.ttft_p99 / *service.max_ttft == lateness(service, all);
    const std::string_view field = first ? "max_ttft" : "max_tpot";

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
          workload_, is_written(workload_, "rate") ? "rate" : "requests", Code::Overload,
          text("`{}` cannot carry {:.4g} requests a second: its queue would grow without end. The most "
               "that it can carry{} is {}",
               workload_.name(), load_.rate.value, reachable && limited ? " within its limits" : "",
               reachable ? carried : text("{:.4g} requests a second, with {}", all.requests_per_s.value, plan)),
          "lower `rate`, or add devices");
      fault.excess = std::max(0.0, load_.rate / all.requests_per_s - 1);
    } else {
      const Time reached = first ? all.ttft_p99 : all.tpot_p99;
      fault = fault_in(workload_, field, Code::LatencyLimit,
                       text("no plan for `{}` meets `{}` of {}{}: the best ({}) reaches a 99th percentile of {} to the "
                            "first token and {} for each further one",
                            workload_.name(), field, show(read<Time>(workload_, field)),
                            asks_for_most(load_) ? ", even at the lightest load" : " at this load", plan,
                            show(all.ttft_p99), show(all.tpot_p99)),
                       text("allow {}{}", show(reached * 1.001),
                            reachable ? ", or offer at most " + carried : ", or use faster devices"));
      fault.excess = lateness(service, all) - 1;
    }
    throw Failure(std::move(fault));
  }

  void warn(Diagnostics& warnings) {
    for (const std::string& quirk : service_.log != nullptr ? service_.log->quirks : std::vector<std::string>())
      warnings.add({Code::DataQuirk, place_of(workload_, "requests"), quirk});
    const auto idle = [&](std::string_view field, bool without_effect, std::string_view why) {
      if (without_effect && is_written(workload_, field))
        warnings.add(fault_in(workload_, field, Code::NoEffect, text("`{}` changes nothing, since {}", field, why)));
    };
    idle("burstiness", load_.recorded || load_.concurrency > 0 || (asks_for_most(load_) && !service_.max_ttft),
         "no arrivals are drawn: that takes a `rate` or a `max_ttft`");
    idle("shared_prefix", !service_.software.prefix_caching, "the software has no `prefix_caching`");
    for (const std::string_view field : {"acceptance_rate", "draft_model"})
      idle(field, service_.draft_tokens == 0, "`draft_tokens` is 0");
    if (mixed_pool_)
      warnings.add(fault_in(workload_, "plan", Code::NoEffect,
                            "a pool holds several sorts of device, and uses only the most numerous"));
  }

  const Request& request_;
  Object& workload_;
  Machine machine_;
  Service service_;
  OfferedLoad load_;
  std::list<Cell> cells_;
  bool mixed_pool_ = false;
};

}  // namespace

void check_serving(passes::Binding& binding, Object& workload) {
  std::vector<Stock> stock = inventory(binding, workload);
  const Service service = read_service(workload, stock.front().device, nullptr);
  read_load(workload, service);
  try {
    stock = able_to_run(std::move(stock), service.activations, workload,
                        is_written(workload, "activations") ? "activations" : "weights");
  } catch (Failure& failure) {
    if (failure.diagnostic.code == Code::Dtype && low_precision(service.activations))
      failure.diagnostic.help = "add `activations = bf16` to keep the weights narrow and compute in 16 bits";
    throw;
  }
  stock = able_to_run(std::move(stock), service.kv_cache, workload, "kv_cache");
  Count devices = 0;
  Bytes capacity;
  for (const Stock& kind : stock) {
    devices += kind.count;
    capacity += kind.device.capacity * real(kind.count);
  }
  const PlanSpace space = read_plan_space(workload);
  Diagnostics faults;
  const auto has_layouts = [&](const PoolChoices& choices) {
    std::optional<Flaw> why;
    const bool found = !layouts(service.stack, choices, devices, why).empty();
    if (!found) faults.add(plan_fault(workload, *choices.written, *why));
    return found;
  };
  if (std::ranges::none_of(space.disaggregated, [&](bool disaggregated) {
        return disaggregated ? has_layouts(space.prefill) && has_layouts(space.decode) : has_layouts(space.colocated);
      }))
    throw Failure(faults.all().front());
  const Bytes weights{service.stack.parameters() * bytes_of(service.weights)};
  need_capacity(workload, "model",
                text("{} weights in {} are", show(service.stack.parameters()), dtype_name(service.weights)), weights,
                devices, capacity, ", before any cache");
}

Run run_serving(const Request& request) { return Server(request).run(); }

}  // namespace xhs::runtime
