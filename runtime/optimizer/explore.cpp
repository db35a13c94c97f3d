#include "runtime/optimizer/explore.h"

#include <algorithm>

#include <numeric>

#include "ir/support/interrupt.h"
#include "runtime/optimizer/answers.h"
#include "runtime/optimizer/decision.h"
#include "runtime/optimizer/free_lunch.h"
#include "runtime/optimizer/front.h"
#include "runtime/optimizer/strategies.h"

namespace xhs::runtime {
namespace {

constexpr double kMostListed = 20'000;
constexpr Count kMostByDefault = 2'000;  ///< legal points that are all simulated unless a budget says otherwise
constexpr Count kDefaultBudget = 64;

/// The change of one param that makes an illegal design legal, if a near one does: `nodes = 48`.
std::optional<std::string> nearest_legal_change(const Space& space, const Point& from, RunCache& runs,
                                                std::size_t tries) {
  try {
    const PointSpace point_space(space);
    const Point origin = point_space.located(from);

    const auto changed = [&](const Point& point) {
      return std::ranges::mismatch(point.places, origin.places).in1 - point.places.begin();
    };
    for (const Point& point : point_space.neighbours(origin, static_cast<Count>(tries), false, tries)) {
      Evaluation design(space, point, runs);
      const Global& param = *space.params[changed(point)];
      if (design.check().legal) return text("{} = {}", param.name, show(design.evaluator().global(param)));
    }
  } catch (const Failure&) {
    return std::nullopt;  // the params themselves are at fault
  }
  return std::nullopt;
}

Diagnostic nothing_feasible(const Space& space, const Exploration& result) {
  std::vector<std::string> causes;
  Diagnostic fault{Code::Infeasible};
  for (const Removal& removal : result.removed) {
    const Diagnostic& example = removal.example;
    causes.push_back(text("{} removed {}",
                          example.rule.empty() ? std::string(describe(example.code).name) : text("`{}`", example.rule),
                          counted(removal.count, "point")));
  }
  fault.message = text("no design {}is feasible: {}", result.proven ? "" : "that was tried ",
                       causes.empty() ? "the space is empty" : join(causes, ", ", " and "));
  fault.at = space.params.empty() ? Location{} : space.params[0]->at;
  if (!result.nearest_miss) return fault;
  const Diagnostic& nearest = *result.nearest_miss->first_error();
  fault.at = nearest.at;
  fault.message +=
      text(". The nearest miss is {}: {}",
           space.params.empty() ? "the only design" : params_in_words(*result.nearest_miss), nearest.message);
  if (!result.nearest_miss->legal && !result.nearest_miss->unchecked.empty())
    fault.message += ". It was not simulated, so it may break requirements on results too";
  fault.help = nearest.help;
  return fault;
}

/// A search withholds advice, so the one design that it shows is evaluated again.
void add_advice(const Space& space, RunCache& runs, Outcome& shown) {
  Outcome advised = Evaluation(space, shown.point, runs).simulate();
  if (advised.legal && advised.feasible() == shown.feasible()) shown.diagnostics = std::move(advised.diagnostics);
}

Map sweeps_of(const Space& space, const Point& point) {
  passes::Binding binding(space, point);
  Map sweeps;
  for (const Global* param : space.params) {
    if (param->sort == Global::Sort::Sweep) sweeps.set(param->name, detached(binding.evaluator().global(*param)));
  }
  return sweeps;
}

/// Left to itself, an exhaustive search turns into a guided one if there are too many legal points.
void search(CandidateSet& set, const SearchSettings& settings, Exploration& result) {
  const bool by_size = settings.strategy == Strategy::Automatic && !settings.budget;
  const double size = set.point_space().size();
  const bool structural = set.point_space().is_structural();
  if (result.strategy == Strategy::Exhaustive || size <= kMostListed) {
    set.list();
  } else {
    result.space += size;
  }
  if (by_size && set.size() > kMostByDefault && !set.space().goals.empty()) result.strategy = Strategy::Guided;
  if (by_size && result.strategy == Strategy::Guided) set.limit(kDefaultBudget);
  const bool all = set.listed() && set.size() <= set.left();
  result.proven &= all;
  if (all && by_size && !settings.keeps_losers && set.can_be_ordered()) {
    const int processes = settings.processes != nullptr ? settings.processes->size : 1;
    // Every process must ask for the same batches, whatever its own threads.
    return set.simulate_in_order(processes > 1 ? processes : settings.jobs);
  }
  if (all || result.strategy == Strategy::Exhaustive) {
    std::vector<int> indices(set.size());
    std::iota(indices.begin(), indices.end(), 0);
    return set.simulate(indices);
  }
  if (set.left() == 0) return;
  if (settings.search) return settings.search(set);
  std::string why;
  const auto guide = structural ? search_by_edits : search_guided;
  switch (set.space().goals.empty() ? Strategy::Random : result.strategy) {
    case Strategy::Guided: return guide(set, *make_forest());
    case Strategy::Learned: return guide(set, *make_network(why));
    case Strategy::Estimated: return search_by_estimate(set);
    case Strategy::Anneal: return search_by_annealing(set);
    case Strategy::Evolve: return search_by_evolution(set);
    default: return search_at_random(set);
  }
}

}  // namespace

const Outcome* Exploration::winner() const {
  return scenarios.empty() || scenarios[default_scenario].front.empty() ? nullptr
                                                                        : &points[scenarios[default_scenario].front[0]];
}

Exploration explore(const Space& space, RunCache& runs, const SearchSettings& settings) {
  const PointSpace point_space(space);
  const std::vector<Point> scenarios = point_space.scenarios();
  Exploration result{.strategy = settings.strategy};
  if (settings.strategy == Strategy::Automatic) {
    const bool small = space.goals.empty() || point_space.size() <= kMostListed;
    result.strategy = small && !settings.budget ? Strategy::Exhaustive : Strategy::Guided;
  }
  Count left = settings.budget.value_or(result.strategy == Strategy::Exhaustive ? std::numeric_limits<Count>::max() / 2
                                                                                : kDefaultBudget * count_of(scenarios));

  if (std::string why; result.strategy == Strategy::Learned && make_network(why) == nullptr) {
    result.diagnostics.add(
        {Code::NoPlugin, {}, text("the `learned` strategy needs its plugin, so `guided` takes its place: {}", why)});
    result.strategy = Strategy::Guided;
  }
  BatchEvaluator evaluator(space, runs, settings);
  std::mt19937_64 random(settings.seed);
  const Value at_defaults = sweeps_of(space, {});
  std::vector<Barred> barred;
  for (const Point& point : scenarios) {
    const Count share = ceil_div(left, count_of(scenarios) - count_of(result.scenarios));
    result.scenarios.emplace_back(sweeps_of(space, point));
    const bool usual = result.scenarios.size() == 1 || equal(result.scenarios.back().sweeps, at_defaults);
    if (usual) result.default_scenario = result.scenarios.size() - 1;
    CandidateSet set(space, point_space, evaluator, point, share, random, result);
    try {
      search(set, settings, result);
    } catch (const Stopped&) {
      result.proven = false;
      break;
    }
    left -= count_of(result.scenarios.back().points);
    if (usual) barred = set.barred();
  }
  std::ranges::stable_sort(result.removed, std::greater<>(), &Removal::count);
  for (Scenario& scenario : result.scenarios) judge(space, result.points, scenario);
  bool stopped = evaluator.stopped();
  try {
    for (Scenario& scenario : result.scenarios) {
      if (!stopped && !scenario.front.empty() && !settings.evaluate)
        decide(space, runs, settings.jobs, result.points, scenario);
    }
    if (!stopped && !settings.evaluate) {
      if (const Outcome* winner = result.winner()) {
        add_advice(space, runs, result.points[winner - result.points.data()]);
      } else if (result.nearest_miss && result.nearest_miss->legal) {
        add_advice(space, runs, *result.nearest_miss);
      }
    }
  } catch (const Interrupted&) {
    stopped = true;
  }
  if (stopped) {
    result.diagnostics.add({Code::Interrupted,
                            {},
                            text("the search was stopped after {}", counted(count_of(result.points), "simulation")),
                            runs.store() != nullptr ? "the same call goes on from here"
                                                    : "with `--store FILE`, the same call would go on from here"});
  } else if (std::ranges::none_of(result.scenarios, &Scenario::feasible)) {
    // Which requirements wait for results does not travel between processes.
    if (result.nearest_miss && !result.nearest_miss->legal)
      result.nearest_miss = evaluator.evaluate(result.nearest_miss->point, Depth::Check);
    result.diagnostics.add(nothing_feasible(space, result));
    return result;
  }
  result.nearest_miss.reset();
  if (const Outcome* winner = result.winner()) {
    result.diagnostics.add(winner->diagnostics);
    result.relaxations = find_relaxations(space, evaluator, result, barred);
    find_cheapest(space, result);
  }
  // A quote that is wrong for a loser may be why it lost.
  for (const Outcome& point : result.points) {
    for (const Diagnostic& warning : point.diagnostics.all()) {
      if (warning.code == Code::WideOverride) result.diagnostics.add(warning);
    }
  }
  warn_of_free_lunches(space, result.points, result.diagnostics);
  return result;
}

void add_with_advice(const Space& space, const Outcome& outcome, RunCache& runs, std::size_t tries, Diagnostics& into) {
  const std::optional<std::string> change =
      outcome.legal ? std::nullopt : nearest_legal_change(space, outcome.point, runs, tries);
  for (Diagnostic diagnostic : outcome.diagnostics.all()) {
    if (change && diagnostic.error())
      diagnostic.help += text("{}`{}` would pass", diagnostic.help.empty() ? "" : "; ", *change);
    into.add(std::move(diagnostic));
  }
}

}  // namespace xhs::runtime
