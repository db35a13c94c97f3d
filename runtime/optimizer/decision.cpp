#include "runtime/optimizer/decision.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/optimizer/front.h"
#include "runtime/optimizer/goal_model.h"
#include "runtime/optimizer/worlds.h"
#include "runtime/support/parallel.h"

namespace xhs::runtime {
namespace {

constexpr std::size_t kNobody = std::numeric_limits<std::size_t>::max();
/// A winner that beats a design less often than this is in a tie with it.
constexpr double kClearLead = 0.8;

std::size_t worlds_for(std::size_t designs) {
  constexpr std::size_t kPredictions = 1 << 20;
  constexpr std::size_t kFewest = 256;
  constexpr std::size_t kMost = 4096;
  return std::clamp(std::bit_floor(kPredictions / designs), kFewest, kMost);
}

/// From the 10th percentile to the 90th.
Interval middle_of(std::vector<double>& values) {
  const auto percentile = [&](double share) {
    const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * real(count_of(values)));
    std::ranges::nth_element(values, place);
    return *place;
  };
  return {percentile(0.1), percentile(0.9)};
}

class Decision {
 public:
  Decision(const Space& space, std::vector<Outcome>& points, int jobs)
      : space_(space), points_(points), jobs_(jobs), beliefs_(beliefs_of(space)) {}

  void make(RunCache& runs, Scenario& scenario) {
    model_rivals(runs, scenario);
    const Worlds worlds(beliefs_, subjects_.size(), worlds_for(std::max<std::size_t>(1, rivals_.size())));
    in_parallel(rivals_.size(), jobs_, [&](std::size_t i) { predict(rivals_[i], worlds); });
    judge(space_, points_, scenario);
    if (scenario.front.empty() || std::ranges::count(rivals_, scenario.front[0], &Rival::point) == 0) {
      for (const Rival& rival : rivals_) points_[rival.point].odds.reset();
      return;
    }
    order_rivals(scenario.front[0]);

    std::vector<std::size_t> best(worlds.size());
    for (std::size_t world = 0; world < worlds.size(); ++world)
      best[world] = best_of([&](const Rival& rival) { return std::pair(rival.feasible[world], rival.scores[world]); });
    Certainty& certainty = scenario.certainty.emplace();
    for (std::size_t rival = 0; rival < rivals_.size(); ++rival) count_odds(rival, best, certainty);
    certainty.confidence = points_[rivals_.front().point].odds.value().chance_best;
    certainty.inputs = std::ranges::count_if(beliefs_, varies);
    certainty.has_errors = !subjects_.empty();
    certainty.cheapest = cheapest_of(certainty.ties);
    for (std::size_t input = 0; input < beliefs_.size(); ++input) {
      if (varies(beliefs_[input])) certainty.break_evens.push_back(break_even(input));
    }
    certainty.settlements = settlements(worlds, best, certainty.confidence);
  }

 private:
  struct Rival {
    std::size_t point = 0;
    std::unique_ptr<GoalModel> model;
    std::vector<std::size_t> subjects;  ///< of its errors
    // By world.
    std::vector<double> scores;  ///< the first goal, signed so that less is better
    std::vector<bool> feasible;
  };

  double score(const Measures& measures) const { return space_.goals[0].maximize ? -measures[0] : measures[0]; }

  /// A design that breaks a requirement at the likeliest values is a rival too, since it may not at others.
  void model_rivals(RunCache& runs, const Scenario& scenario) {
    constexpr double kEffort = 400'000;  // about two seconds
    for (const std::size_t point : scenario.points) {
      if (!points_[point].goals.empty()) rivals_.push_back({point});
    }
    in_parallel(rivals_.size(), jobs_, [&](std::size_t i) {
      rivals_[i].model = std::make_unique<GoalModel>(space_, points_[rivals_[i].point], runs, beliefs_,
                                                     worlds_for(rivals_.size()), kEffort / real(count_of(rivals_)));
    });
    std::erase_if(rivals_, [](const Rival& rival) { return !rival.model->is_known(); });
    for (Rival& rival : rivals_) {
      for (const ErrorSource& error : rival.model->errors()) {
        const auto known = std::ranges::find(subjects_, error.subject);
        rival.subjects.push_back(known - subjects_.begin());
        if (known == subjects_.end()) subjects_.push_back(error.subject);
      }
    }
  }

  /// An expectation takes each result as it is predicted, so that a wider error alone does not change the winner.
  void predict(Rival& rival, const Worlds& worlds) {
    Outcome& point = points_[rival.point];
    const std::size_t goals = space_.goals.size();
    std::vector<std::vector<double>> values(goals, std::vector<double>(worlds.size()));
    std::vector<double> shifts(goals);  // from the goals at the likeliest values
    std::vector<double> errors(rival.subjects.size());
    Measures without;
    Measures with;
    for (std::size_t world = 0; world < worlds.size(); ++world) {
      for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = worlds.errors(world)[rival.subjects[i]];
      rival.feasible.push_back(rival.model->predict(worlds.inputs(world), errors, without, with));
      rival.scores.push_back(score(with));
      for (std::size_t goal = 0; goal < goals; ++goal) {
        values[goal][world] = with[goal];
        shifts[goal] += without[goal] - point.goals[goal].number()->value;
      }
    }
    Odds& odds = point.odds.emplace();
    for (std::size_t goal = 0; goal < goals; ++goal) {
      odds.goal_intervals.push_back(middle_of(values[goal]));
      const auto [likeliest, dimension] = *point.goals[goal].number();
      if (std::ranges::any_of(beliefs_, varies))
        point.expected_goals.emplace_back(Number{likeliest + shifts[goal] / real(count_of(worlds)), dimension});
    }
  }

  /// Of designs that tie in a world, the first in this order is the best there.
  void order_rivals(std::size_t winner) {
    std::vector<std::tuple<bool, Scores, Money>> standings(points_.size());
    for (const Rival& rival : rivals_) {
      const Outcome& point = points_[rival.point];
      standings[rival.point] = {rival.point != winner, scores(space_, point), point.cost().value_or(Money{})};
    }
    std::ranges::stable_sort(rivals_, {}, [&](const Rival& rival) -> const auto& { return standings[rival.point]; });
  }

  /// `standing` gives whether a rival is feasible, and its score.
  template <class Standing>
  std::size_t best_of(Standing standing) {
    std::size_t best = kNobody;
    double least = 0;
    for (std::size_t rival = 0; rival < rivals_.size(); ++rival) {
      const auto [feasible, own] = standing(rivals_[rival]);
      if (!feasible || (best != kNobody && at_most(least, own))) continue;
      best = rival;
      least = own;
    }
    return best;
  }

  void count_odds(std::size_t place, const std::vector<std::size_t>& best, Certainty& certainty) {
    const Rival& winner = rivals_.front();
    const Rival& rival = rivals_[place];
    Count beaten = 0;
    Count level = 0;  // worlds in which the winner is no better and no worse
    double regret = 0;
    for (std::size_t world = 0; world < best.size(); ++world) {
      const double own = rival.scores[world];
      if (best[world] != kNobody && !at_most(own, rivals_[best[world]].scores[world]))
        regret += own - rivals_[best[world]].scores[world];
      level += !winner.feasible[world] && !rival.feasible[world] ? 1 : 0;
      beaten += winner.feasible[world] && (!rival.feasible[world] || !at_most(own, winner.scores[world])) ? 1 : 0;
    }
    Outcome& point = points_[rival.point];
    Odds& odds = point.odds.value();
    odds.chance_best = ratio(std::ranges::count(best, place), count_of(best));
    odds.chance_feasible = ratio(std::ranges::count(rival.feasible, true), count_of(best));
    odds.chance_beaten = ratio(beaten, std::max<Count>(1, count_of(best) - level));
    odds.regret = {regret / real(count_of(best)), point.goals[0].number()->dimension};
    if (place > 0 && point.feasible() && odds.chance_beaten < kClearLead) certainty.ties.push_back(rival.point);
    certainty.interpolation_error = std::max(certainty.interpolation_error, rival.model->interpolation_error());
  }

  /// By what they cost to own, or where that is not known of all, to buy.
  std::optional<std::size_t> cheapest_of(std::vector<std::size_t> tied) const {
    tied.insert(tied.begin(), rivals_.front().point);
    for (const auto price : {&ContainerTotals::tco, &ContainerTotals::cost}) {
      const auto price_of = [&](std::size_t point) {
        return points_[point].system ? ((*points_[point].system).*price).whole() : std::nullopt;
      };
      if (std::ranges::all_of(tied, [&](std::size_t point) { return price_of(point) > Money{}; }))
        return std::ranges::min(tied, {}, price_of);
    }
    return std::nullopt;
  }

  /// The rival that beats the winner with one input at a figure, and all else as it is likeliest.
  std::size_t challenger_at(std::size_t input, double figure) {
    std::vector<double> world = likeliest_of(beliefs_);
    world[input] = figure;
    Measures without;
    Measures with;
    const std::size_t best = best_of([&](const Rival& rival) {
      const bool feasible = rival.model->predict(world, {}, without, with);
      return std::pair(feasible, score(with));
    });
    return best == 0 ? kNobody : best;
  }

  /// The figure between the likeliest and one end that lies nearest to the first and has a challenger.
  std::optional<double> first_challenged(std::size_t input, double end) {
    constexpr Count kSteps = 64;
    constexpr int kHalvings = 44;
    const Belief& belief = beliefs_[input];
    double holds = belief.likeliest;
    for (Count step = 1; step <= kSteps; ++step) {
      double fails = belief.snapped(std::lerp(belief.likeliest, end, ratio(step, kSteps)));
      if (fails == holds) continue;
      if (challenger_at(input, fails) == kNobody) {
        holds = fails;
        continue;
      }
      for (int halving = 0; halving < kHalvings; ++halving) {
        const double middle = belief.snapped((holds + fails) / 2);
        (challenger_at(input, middle) == kNobody ? holds : fails) = middle;
      }
      return fails;
    }
    return std::nullopt;
  }

  BreakEven break_even(std::size_t input) {
    const Global& global = *space_.uncertain[input];
    const Belief& belief = beliefs_[input];
    passes::Binding binding(space_, {});
    const auto value_at = [&](double figure) { return binding.evaluator().value_at(global, figure); };
    std::vector<double> challenged;
    if (belief.sort == Belief::Sort::List) {
      for (Count place = 0; real(place) <= belief.high; ++place) {
        if (challenger_at(input, real(place)) != kNobody) challenged.push_back(real(place));
      }
    } else if (challenger_at(input, belief.likeliest) != kNobody) {
      challenged.push_back(belief.likeliest);
    } else {
      for (const double end : {belief.low, belief.high}) {
        if (const std::optional<double> figure = first_challenged(input, end)) challenged.push_back(*figure);
      }
    }
    const Value likeliest = value_at(belief.likeliest);
    if (challenged.empty()) return {global.name, detached(likeliest)};
    const double nearest = std::ranges::min(challenged, {}, [&](double figure) {
      const Value value = value_at(figure);
      const bool numbers = value.number() != nullptr && likeliest.number() != nullptr;
      return std::abs(numbers ? value.number()->value - likeliest.number()->value : figure - belief.likeliest);
    });
    return {global.name, detached(likeliest), detached(value_at(nearest)),
            rivals_[challenger_at(input, nearest)].point};
  }

  /// Knowing one thing, a buyer would take the design that is then likeliest to be best. The worlds are put into bins
  /// by that thing, as in Strong and Oakley's estimate of the value of partial perfect information (2013).
  std::vector<Settlement> settlements(const Worlds& worlds, const std::vector<std::size_t>& best, double confidence) {
    constexpr double kBins = 16;
    constexpr double kNoticeable = 0.01;
    std::vector<Settlement> all;
    for (std::size_t axis = 0; axis < beliefs_.size() + subjects_.size(); ++axis) {
      const bool is_input = axis < beliefs_.size();
      if (is_input && !varies(beliefs_[axis])) continue;
      const bool is_list = is_input && beliefs_[axis].sort == Belief::Sort::List;
      std::map<double, std::map<std::size_t, Count>> wins;  // by bin and rival
      for (std::size_t world = 0; world < worlds.size(); ++world) {
        const double bin = is_list ? worlds.inputs(world)[axis] : std::floor(kBins * worlds.chances(world)[axis]);
        if (best[world] != kNobody) ++wins[bin][best[world]];
      }
      Count right = 0;
      for (const auto& [bin, by_rival] : wins)
        right += std::ranges::max_element(by_rival, {}, &std::pair<const std::size_t, Count>::second)->second;
      const double then = ratio(right, count_of(best));
      if (then > confidence + kNoticeable)
        all.push_back({is_input ? space_.uncertain[axis]->name : subjects_[axis - beliefs_.size()], is_input, then});
    }
    std::ranges::stable_sort(all, std::greater<>(), &Settlement::confidence);
    return all;
  }

  const Space& space_;
  std::vector<Outcome>& points_;
  int jobs_;
  std::vector<Belief> beliefs_;
  std::vector<Rival> rivals_;  ///< once they are ordered, the winner first
  std::vector<std::string> subjects_;
};

}  // namespace

void judge(const Space& space, const std::vector<Outcome>& points, Scenario& scenario) {
  std::vector<std::size_t> feasible = scenario.points;
  std::erase_if(feasible, [&](std::size_t index) { return !points[index].feasible(); });
  // Of designs that tie on every goal, the cheapest comes first.
  std::ranges::stable_sort(feasible, {}, [&](std::size_t index) { return points[index].cost().value_or(Money{}); });
  std::vector<Scores> all;
  all.reserve(feasible.size());
  for (const std::size_t index : feasible) all.push_back(scores(space, points[index]));
  scenario.feasible = !feasible.empty();
  scenario.front.clear();
  for (const std::size_t place : space.goals.empty() ? std::vector<std::size_t>{} : pareto_front(all))
    scenario.front.push_back(feasible[place]);
}

void decide(const Space& space, RunCache& runs, int jobs, std::vector<Outcome>& points, Scenario& scenario) {
  Decision(space, points, jobs).make(runs, scenario);
}

}  // namespace xhs::runtime
