#include "runtime/mapper/mapper.h"

#include <algorithm>
#include <optional>

#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/mapper/annealing.h"
#include "runtime/mapper/listing.h"

namespace xhs::runtime::mapper {
namespace {

using Priority = Listing::Priority;

// Budgets, in visits to a task or an edge.
constexpr double kListingBudget = 1.5e6;
constexpr double kAnnealingBudget = 6e6;
constexpr double kReplayBudget = 2e5;

double visits(const Dag& dag) { return real(dag.size() + dag.edges()); }

/// Everything on the one device that is fastest at it.
Schedule alone(const Problem& problem) {
  Schedule best;
  for (int kind = 0; kind < problem.platform.kinds(); ++kind) {
    double sum = 0;
    for (int task = 0; task < problem.dag.size(); ++task) sum += problem.time(task, kind);
    if (sum < best.makespan)
      best = {std::vector<int>(problem.dag.size(), problem.platform.members(kind).front()), problem.dag.order(), sum};
  }
  return best;
}

/// One pass with a shortlist of devices, then whatever else the budget allows: fewer devices, and the baselines.
std::vector<Schedule> list_schedules(const Problem& problem) {
  constexpr double kShortlist = 6;
  const double size = visits(problem.dag);
  const double devices = problem.platform.size();
  std::vector<Schedule> all = {list_schedule(problem, {.shortlist = true})};
  if (all.front().unplaced >= 0)
    all.push_back(list_schedule(problem, {.priority = Priority::Depth, .shortlist = true}));
  double budget = kListingBudget;
  const auto add = [&](const Listing& listing) {
    const double cost = size * (listing.shortlist ? std::min(kShortlist, devices) : devices);
    if (cost > budget) return;
    budget -= cost;
    all.push_back(list_schedule(problem, listing));
  };
  add({.looks_ahead = true, .shortlist = true});
  add(kHeft);
  add(kPeft);
  for (int parts = 2; 2 * parts <= problem.platform.size(); parts *= 2) add({.shortlist = true, .share = 1.0 / parts});
  all.push_back(alone(problem));
  return all;
}

void keep_best(std::vector<Schedule>& schedules) {
  std::ranges::stable_sort(schedules, {}, &Schedule::makespan);
  const auto same = [](const Schedule& a, const Schedule& b) { return a.devices == b.devices && a.order == b.order; };
  schedules.erase(std::ranges::unique(schedules, same).begin(), schedules.end());
}

}  // namespace

std::vector<Schedule> propose(const Problem& problem, Mapper method) {
  if (!problem.owners.empty()) return {list_schedule(problem, {.shortlist = true})};
  if (method != Mapper::LocalSearch || problem.dag.shares_devices)
    return {list_schedule(problem, method == Mapper::Heft ? kHeft : kPeft)};
  constexpr Count kMovesPerTask = 600;
  constexpr Count kMostRounds = 12;
  std::vector<Schedule> all = list_schedules(problem);
  keep_best(all);
  // A small graph gets several rounds from different starts; a large one, where a round would not even move each task
  // once, gets none.
  const Count moves = std::llround(kAnnealingBudget / (visits(problem.dag) + problem.platform.size() / 8.0));
  const Count each = std::min(moves, kMovesPerTask * problem.dag.size());
  if (problem.platform.size() == 1 || each < problem.dag.size() / 8) return all;
  const double bound = lower_bounds(problem).most();
  const std::size_t starts =
      std::ranges::count_if(all, [](const Schedule& schedule) { return schedule.makespan < kNever; });
  bool proven = starts == 0 || at_most(all.front().makespan, bound);
  for (Count round = 0; round < std::min(kMostRounds, moves / each) && !proven; ++round) {
    all.push_back(anneal(problem, all[round % starts], each, round));
    proven = at_most(all.back().makespan, bound);
  }
  keep_best(all);
  return all;
}

Execution map_graph(const Problem& problem, Mapper method) {
  const Dag& dag = problem.dag;
  const std::vector<Schedule> schedules = propose(problem, method);
  std::optional<Execution> best;
  int unplaced = -1;
  double budget = problem.platform.contended() ? kReplayBudget : 0;
  const auto run = [&](const Schedule& schedule, ReplayPolicy policy) {
    budget -= visits(dag);
    Execution trial = execute(problem, schedule, policy);
    const double makespan = trial.makespan();
    if (!best || (trial.fits() ? !best->fits() || makespan < best->makespan() * (1 - kTolerance)
                               : trial.fullness < best->fullness))
      best = std::move(trial);
    return makespan;
  };
  const auto try_out = [&](const Schedule& schedule) {
    constexpr double kFarOff = 1.4;
    unplaced = std::max(unplaced, schedule.unplaced);
    if (schedule.makespan == kNever || (best && best->fits() && budget < visits(dag))) return;
    // Where links are shared the model's times are rough, and a device does well not to wait for a task that is late.
    const bool contended = problem.platform.contended();
    const double makespan = run(schedule, {.strict = !contended});
    if (budget >= visits(dag)) run(schedule, {.strict = true});
    if (contended && (budget >= visits(dag) || makespan > kFarOff * schedule.makespan))
      run(schedule, {.staggered = true});
  };
  std::ranges::for_each(schedules, try_out);
  if (method == Mapper::LocalSearch && (!best || !best->fits()))
    try_out(list_schedule(problem, {.priority = Priority::Depth}));
  if (best && best->fits()) return std::move(*best);
  const std::string help = "add devices or memory, or make the tasks' outputs smaller";
  if (unplaced >= 0)
    fail(Code::OutOfMemory, {},
         text("no device has room for the task `{}`, which takes {}, beside what earlier tasks hold",
              dag.name(unplaced), show(Bytes{dag.footprint(unplaced)})),
         help);
  const Device& device = problem.platform.device(problem.platform.kind_of(best->fullest));
  fail(Code::OutOfMemory, {},
       text("no schedule was found that fits: in the leanest, a `{}` holds {} of its {}", device.name,
            show(device.capacity * best->fullness), show(device.capacity)),
       help);
}

Bounds lower_bounds(const Problem& problem) {
  const Dag& dag = problem.dag;
  const int kinds = problem.platform.kinds();
  Bounds bounds;
  std::vector<double> finishes(dag.size());
  for (const int task : dag.order()) {
    for (const int input : dag.inputs(task))
      finishes[task] = std::max(finishes[task], finishes[dag.outputs[input].task]);
    bounds.chain = std::max(bounds.chain, finishes[task] += problem.least_time(task));
  }
  // Any prices for the kinds' time give a bound: what the tasks cost at their cheapest, over what a second of all
  // costs. The price of a kind rises while more is asked of it than it has.
  constexpr int kRounds = 20;
  std::vector<double> prices(kinds, 1);
  for (int round = 0; round < (kinds > 1 ? kRounds : 1); ++round) {
    std::vector<double> asked(kinds);
    double cost = 0;
    for (int task = 0; task < dag.size(); ++task) {
      int cheapest = 0;
      for (int kind = 1; kind < kinds; ++kind)
        cheapest =
            prices[kind] * problem.work(task, kind) < prices[cheapest] * problem.work(task, cheapest) ? kind : cheapest;
      asked[cheapest] += problem.work(task, cheapest);
      cost += prices[cheapest] * problem.work(task, cheapest);
    }
    double second = 0;
    for (int kind = 0; kind < kinds; ++kind) second += prices[kind] * real(count_of(problem.platform.members(kind)));
    bounds.work = std::max(bounds.work, cost / second);
    for (int kind = 0; kind < kinds; ++kind) {
      const bool scarce = asked[kind] > cost / second * real(count_of(problem.platform.members(kind)));
      prices[kind] *= std::exp((scarce ? 1 : -1) * std::pow(0.75, round));
    }
  }
  return bounds;
}

}  // namespace xhs::runtime::mapper
