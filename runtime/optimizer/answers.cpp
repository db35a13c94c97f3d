#include "runtime/optimizer/answers.h"

#include <algorithm>

#include "ir/space/structure.h"
#include "ir/support/text.h"

namespace xhs::runtime {
namespace {

Count params_changed(const Point& a, const Point& b) {
  Count changed = 0;
  for (std::size_t param = 0; param < a.places.size(); ++param) changed += a.places[param] != b.places[param] ? 1 : 0;
  return changed;
}

}  // namespace

double gain(const Space& space, const Outcome& from, const Outcome& to) {
  const double before = scores(space, from)[0];
  return before == 0 ? 0 : (before - scores(space, to)[0]) / std::abs(before);
}

std::string params_in_words(const Outcome& design) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : design.params.entries())
    settings.push_back(
        text("{}{} {}", show(name), design.outlines.find(name) != nullptr ? ":" : " =", design.brief(name)));
  return join(settings);
}

std::string changes_in_words(const Space& space, const Point& from, const Point& to) {
  passes::Binding before(space, from);
  passes::Binding after(space, to);
  std::vector<std::string> changes;
  for (const Global* param : space.params) {
    const Value old = before.evaluator().global(*param);
    const Value value = after.evaluator().global(*param);
    if (show_exactly(old) == show_exactly(value)) continue;
    const std::vector<std::string> edits = is_structure(value) ? edits_between(old, value) : std::vector<std::string>();
    changes.push_back(edits.empty() ? text("{} = {}", param->name, show(value))
                                    : text("{}: {}", param->name, join(edits, "; ")));
  }
  return join(changes);
}

std::vector<std::string> edits_to_baseline(const Space& space, const Point& design) {
  passes::Binding own(space, design);
  passes::Binding baseline(space, own.baseline_point());
  const auto is_open_structure = [&](const Global* param) { return is_structure(own.evaluator().global(*param)); };
  if (std::ranges::none_of(space.params, is_open_structure)) return {};
  std::vector<std::string> edits;
  Diagnostics reported_with_the_baseline;
  attempt(reported_with_the_baseline, [&] {
    if (own.system() != nullptr && is_structure(own.system()) && own.system()->name() == baseline.system()->name()) {
      edits = edits_between(baseline.system(), own.system());
      return;
    }
    for (const Global* param : space.params) {
      if (!is_open_structure(param)) continue;
      for (const std::string& edit : edits_between(baseline.evaluator().global(*param), own.evaluator().global(*param)))
        edits.push_back(text("{}: {}", param->name, edit));
    }
  });
  return edits;
}

std::vector<Relaxation> find_relaxations(const Space& space, BatchEvaluator& evaluator, const Exploration& search,
                                         const std::vector<Barred>& barred) {
  constexpr std::size_t kTried = 4;
  constexpr double kNoticeable = 1e-3;
  const Outcome& winner = *search.winner();
  std::vector<Relaxation> all;
  // The most gain for what is given up, where even the smallest relaxation counts as some.
  const auto offer = [&](const std::string& rule, double excess, double bought, const Outcome& design, bool estimated) {
    const auto known = std::ranges::find(all, rule, &Relaxation::rule);
    Relaxation& best = known != all.end() ? *known : all.emplace_back(rule);
    if (bought > kNoticeable && bought / (excess + 0.05) > best.gain / (best.excess + 0.05))
      best = {rule, excess, bought, design.params, design.point, estimated};
  };
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    const auto errors = std::ranges::count_if(point.diagnostics.all(), &Diagnostic::error);
    if (errors == 1 && !point.goals.empty())
      offer(rule_of(*point.first_error()), point.first_error()->excess, gain(space, winner, point), point, false);
  }

  std::map<std::string, std::vector<const Barred*>> by_rule;
  for (const Barred& point : barred) by_rule[point.rule].push_back(&point);
  std::vector<const Barred*> tried;
  for (auto& [rule, points] : by_rule) {
    for (const bool by_edits : {true, false}) {
      std::ranges::stable_sort(points, {}, [&](const Barred* point) {
        const double edits = real(params_changed(point->point, winner.point));
        return by_edits ? std::pair(edits, point->excess) : std::pair(point->excess + 0.05 * edits, edits);
      });
      const auto end = points.begin() + static_cast<Count>(std::min(kTried, points.size()));
      tried.insert(tried.end(), points.begin(), end);
      points.erase(points.begin(), end);
    }
  }
  if (tried.empty()) return all;
  std::vector<Point> points = {winner.point};
  points.reserve(tried.size() + 1);
  for (const Barred* point : tried) points.push_back(point->point);
  const std::vector<std::optional<Outcome>> outcomes = evaluator.evaluate(points, Depth::Relaxed);
  for (std::size_t i = 0; i < tried.size() && !evaluator.stopped() && !outcomes[0]->goals.empty(); ++i) {
    const Outcome& outcome = *outcomes[i + 1];
    offer(tried[i]->rule, tried[i]->excess, outcome.feasible() ? gain(space, *outcomes[0], outcome) : 0, outcome, true);
  }
  std::ranges::stable_sort(all, std::greater<>(), &Relaxation::gain);
  return all;
}

void find_cheapest(const Space& space, Exploration& search) {
  const Outcome& winner = *search.winner();
  for (const WorkloadOutcome& workload : winner.workloads) {
    const Results& results = common(*workload.results);
    if (results.pricing.calibration == Calibration().name || results.interval.empty())
      continue;  // peak rates are exact
    const auto [low, high] = results.interval.front().value;
    const double spread = low > 0 ? std::log(high / low) / 2 : 0;
    search.error = std::max(search.error, results.pricing.error.value_or(spread / kSpreadPerMeanError));
  }
  const auto cost_of = [](const Outcome& point) { return point.cost().value_or(Money{}); };
  if (search.error == 0 || cost_of(winner) == Money{}) return;
  const Scenario& scenario = search.scenarios[search.default_scenario];
  std::size_t cheapest = scenario.front[0];
  // A goal that needs no simulation has no error.
  const double allowed = winner.early_goals[0].none() ? search.error : 0;
  for (const std::size_t index : scenario.points) {
    const Outcome& point = search.points[index];
    const bool as_good = point.feasible() && gain(space, winner, point) >= -allowed;
    if (!as_good || cost_of(point) == Money{}) continue;
    const Outcome& known = search.points[cheapest];
    const bool cheaper = !at_most(cost_of(known), cost_of(point));
    const bool better_at_that_cost = at_most(cost_of(point), cost_of(known)) && gain(space, known, point) > 0;
    if (cheaper || (better_at_that_cost && &known != &winner)) cheapest = index;
  }
  search.cheapest = cheapest;
}

const Outcome* runner_up(const Space& space, const Exploration& search) {
  const Outcome* next = nullptr;
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    if (&point == search.winner() || !point.feasible()) continue;
    if (next == nullptr || scores(space, point) < scores(space, *next)) next = &point;
  }
  return next;
}

}  // namespace xhs::runtime
