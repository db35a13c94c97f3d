#include "runtime/optimizer/answers.h"

#include <algorithm>

#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/workloads/plans.h"

namespace xhs::runtime {
namespace {

/// How much better `to` is on the first goal, as a share of `from`.
double gain(const Space& space, const Outcome& from, const Outcome& to) {
  const double before = scores(space, from)[0];
  return before == 0 ? 0 : (before - scores(space, to)[0]) / std::abs(before);
}

Count params_changed(const Point& a, const Point& b) {
  Count changed = 0;
  for (std::size_t param = 0; param < a.places.size(); ++param) changed += a.places[param] != b.places[param] ? 1 : 0;
  return changed;
}

double number_in(const Map& record, std::string_view key) {
  const Value* value = record.field(key);
  return value != nullptr && value->number() != nullptr ? value->number()->value : 0;
}

/// The part of the breakdown that shrank or grew most. Each part is taken as its share of the workload's pace.
std::string compare_workload(const std::string& name, const Map& before, const Map& after) {
  if (std::abs(pace_of(before) - pace_of(after)) <= 0.005 * pace_of(before) || pace_of(before) == 0 ||
      pace_of(after) == 0)
    return text("`{}` runs as fast as on the baseline.", name);
  const auto part = [&](const Map& results, const Value& key) {
    double sum = 0;
    for (const auto& [other, time] : results.field("breakdown")->map()->entries()) sum += time.number()->value;
    return pace_of(results) * number_in(*results.field("breakdown")->map(), show(key)) / sum;
  };
  const double saved = pace_of(before) - pace_of(after);
  Map parts = *before.field("breakdown")->map();
  parts.set_all(*after.field("breakdown")->map());
  const auto share = [&](const Map::Entry& entry) {
    return (part(before, entry.first) - part(after, entry.first)) / saved;
  };
  const Map::Entry& most = *std::ranges::max_element(parts.entries(), {}, share);
  return text("`{}` runs {:.3g} times as fast as on the baseline, on {} against {}; {:.0f}% of the change is in `{}`.",
              name, pace_of(before) / pace_of(after), counted(std::llround(number_in(after, "devices_used")), "device"),
              grouped(std::llround(number_in(before, "devices_used"))), 100 * std::min(1.0, share(most)),
              show(most.first));
}

}  // namespace

std::string params_in_words(const Map& params, const Map* other) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : params.entries()) {
    if (other == nullptr || !equal(*other->find(name), value))
      settings.push_back(text("{} = {}", show(name), show(value)));
  }
  return join(settings);
}

std::vector<Relaxation> find_relaxations(const Space& space, Farm& farm, const Exploration& search,
                                         const std::vector<Barred>& barred) {
  constexpr std::size_t kTried = 4;
  constexpr double kNoticeable = 1e-3;
  const Outcome& winner = *search.winner();
  std::vector<Relaxation> all;
  // The most gain for what is given up, where even the smallest relaxation counts as some.
  const auto offer = [&](const std::string& rule, double excess, double bought, const Map& params, bool estimated) {
    const auto known = std::ranges::find(all, rule, &Relaxation::rule);
    Relaxation& best = known != all.end() ? *known : all.emplace_back(rule);
    if (bought > kNoticeable && bought / (excess + 0.05) > best.gain / (best.excess + 0.05))
      best = {rule, excess, bought, params, estimated};
  };
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    const auto errors = std::ranges::count_if(point.diagnostics.all(), &Diagnostic::error);
    if (errors == 1 && !point.goals.empty())
      offer(rule_of(*point.first_error()), point.first_error()->excess, gain(space, winner, point), point.params,
            false);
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
  const std::vector<std::optional<Outcome>> outcomes = farm.evaluate(points, Depth::Relaxed);
  for (std::size_t i = 0; i < tried.size() && !farm.stopped() && !outcomes[0]->goals.empty(); ++i) {
    const Outcome& outcome = *outcomes[i + 1];
    offer(tried[i]->rule, tried[i]->excess, outcome.feasible() ? gain(space, *outcomes[0], outcome) : 0, outcome.params,
          true);
  }
  std::ranges::stable_sort(all, std::greater<>(), &Relaxation::gain);
  return all;
}

void find_cheapest(const Space& space, Exploration& search) {
  const Outcome& winner = *search.winner();
  for (const auto& [name, results] : winner.workloads.entries()) {
    const Map& calibration = *results.map()->field("calibration")->map();
    search.error =
        std::max(search.error, number_in(calibration, calibration.field("error")->none() ? "gemm_error" : "error"));
  }
  if (search.error == 0 || number_in(winner.system, "cost") == 0) return;
  search.cheapest = search.scenarios[search.default_scenario].front[0];
  // A goal that needs no simulation has no error.
  const double allowed = winner.early_goals[0].none() ? search.error : 0;
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    const double cost = number_in(point.system, "cost");
    if (point.feasible() && gain(space, winner, point) >= -allowed && cost > 0 &&
        !at_most(number_in(search.points[*search.cheapest].system, "cost"), cost))
      search.cheapest = index;
  }
}

std::vector<std::string> explain_winner(const Space& space, const Exploration& search, const Outcome* baseline) {
  const Outcome& winner = *search.winner();
  std::vector<std::string> reasons;
  for (const auto& [name, results] : winner.workloads.entries()) {
    if (const Value* before = baseline != nullptr ? baseline->workloads.find(name) : nullptr)
      reasons.push_back(compare_workload(show(name), *before->map(), *results.map()));
  }
  const auto guessed = [](const Outcome& point) {
    return std::ranges::any_of(point.workloads.entries(), [](const Map::Entry& run) {
      return *run.second.map()->field("calibration")->map()->field("generic")->boolean();
    });
  };
  if (guessed(winner)) {
    reasons.emplace_back(
        "Its devices have no measurements, so its results rest on a generic calibration, and may be well off.");
  } else if (std::ranges::any_of(search.points, guessed)) {
    reasons.emplace_back(
        "Some designs that it beats have devices without measurements, so their results may be well off.");
  }
  const Outcome* next = nullptr;
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    if (&point != &winner && point.feasible() && (next == nullptr || scores(space, point) < scores(space, *next)))
      next = &point;
  }
  if (next == nullptr) return reasons;
  const double behind = -gain(space, winner, *next);
  const std::string_view goal = space.goals[0].value->at.text();
  reasons.push_back(
      text("The runner-up ({}) {}.", params_in_words(next->params, &winner.params),
           behind < kTolerance ? text("ties on `{}`", goal) : text("is {:.3g}% behind on `{}`", 100 * behind, goal)));
  return reasons;
}

}  // namespace xhs::runtime
