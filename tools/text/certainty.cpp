#include "tools/text/certainty.h"

#include <algorithm>

#include "ir/support/units.h"
#include "runtime/optimizer/answers.h"
#include "tools/text/summary.h"

namespace xhs::tools {
namespace {

using runtime::Certainty;
using runtime::Exploration;
using runtime::Outcome;

std::string confidence_in_words(const Space& space, const Certainty& certainty, const Outcome& winner) {
  std::vector<std::string> doubts;
  if (certainty.inputs > 0) doubts.push_back(counted(certainty.inputs, "uncertain input"));
  if (certainty.has_errors) doubts.emplace_back("the models' errors");
  const std::string_view goal = space.goals[0].value->at.text();
  if (doubts.empty()) return text("`{}` rests on no prediction, and no input is declared `uncertain`.", goal);
  const Interval interval = winner.odds.value().goal_intervals.front();
  const std::string range =
      interval.low < interval.high
          ? text(" Its 80% interval is {}.", show_interval(goal, winner.goals[0].number()->dimension, interval))
          : "";
  return text("Confidence {}: the chance that it is the best on `{}`, over {}.{}", show_chance(certainty.confidence),
              goal, join(doubts, ", ", " and "), range);
}

std::string tie_in_words(const Space& space, const Exploration& search, const Certainty& certainty) {
  const Outcome& winner = *search.winner();
  const auto changes = [&](std::size_t point) {
    return runtime::changes_in_words(space, winner.point, search.points[point].point);
  };
  const std::size_t nearest = std::ranges::min(
      certainty.ties, {}, [&](std::size_t point) { return search.points[point].odds.value().chance_beaten; });
  const Count others = count_of(certainty.ties) - 1;
  const double lead = search.points[nearest].odds.value().chance_beaten;
  std::string words =
      text("It is a tie with {}, {}{}.", changes(nearest),
           lead > 0 ? text("which it beats only {} of the time", show_chance(lead)) : "which is as good",
           others > 0 ? text(", and with {}", counted(others, "other design")) : "");
  if (!certainty.cheapest) return words;
  const std::string_view which = others > 0 ? "cheapest" : "cheaper";
  return &search.points[*certainty.cheapest] == &winner
             ? text("{} The winner is the {}.", words, which)
             : text("{} The {} has {}.", words, which, changes(*certainty.cheapest));
}

/// The design that is much likelier than the winner to prove the best, as where that only just meets a limit; or null.
const Outcome* safer_choice(const Exploration& search, const Certainty& certainty) {
  constexpr double kMuchLikelier = 2;
  const Outcome* safest = nullptr;
  double chance = kMuchLikelier * certainty.confidence;
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    if (!point.feasible() || !point.odds || point.odds->chance_best <= chance) continue;
    safest = &point;
    chance = point.odds->chance_best;
  }
  return safest;
}

}  // namespace

const Certainty* certainty_of(const Exploration& search) {
  if (search.winner() == nullptr) return nullptr;
  const std::optional<Certainty>& certainty = search.scenarios[search.default_scenario].certainty;
  return certainty ? &*certainty : nullptr;
}

std::string show_chance(double chance) {
  if (chance > 0.995 && chance < 1) return "over 99%";
  return chance > 0 && chance < 0.005 ? "under 1%" : text("{:.0f}%", 100 * chance);
}

std::string show_estimate(std::string_view key, const Value& value, Interval interval) {
  const double reach = (interval.high - interval.low) / 2;
  if (value.number() == nullptr || reach <= 0 || value.number()->value == 0) return show_figure(key, value);
  // It is rounded in the unit that it is shown in.
  const std::string shown = show(value);
  const std::size_t space = shown.find(' ');
  const std::optional<Unit> unit = space != std::string::npos ? parse_unit(shown.substr(space + 1)) : std::nullopt;
  const double scale = unit ? static_cast<double>(unit->scale) : 1;
  const double figure = value.number()->value;
  const int digits = std::abs(reach / figure) > 0.03 ? 2 : 3;
  return show_figure(key,
                     Number{std::stod(text("{:.{}g}", figure / scale, digits)) * scale, value.number()->dimension});
}

std::string show_interval(std::string_view key, Dimension dimension, Interval interval) {
  if (interval.low == interval.high) return show_figure(key, Number{interval.low, dimension});
  return text("{} to {}", show_estimate(key, Number{interval.low, dimension}, interval),
              show_estimate(key, Number{interval.high, dimension}, interval));
}

std::vector<std::string> certainty_in_words(const Space& space, const Exploration& search) {
  constexpr double kNoticeable = 0.005;
  const Certainty* certainty = certainty_of(search);
  if (certainty == nullptr) return {};
  const Outcome& winner = *search.winner();
  std::vector<std::string> lines = {confidence_in_words(space, *certainty, winner)};
  if (const double risk = 1 - winner.odds.value().chance_feasible; risk > kNoticeable)
    lines.push_back(text("It misses a requirement or a latency limit with a chance of {}.", show_chance(risk)));
  if (const Outcome* safer = safer_choice(search, *certainty)) {
    lines.push_back(text("The safer choice has {}: it is the best with a chance of {}.",
                         runtime::changes_in_words(space, winner.point, safer->point),
                         show_chance(safer->odds.value().chance_best)));
  } else if (!certainty->ties.empty()) {
    lines.push_back(tie_in_words(space, search, *certainty));
  }
  std::vector<std::string> harmless;
  for (const auto& [input, likeliest, value, point] : certainty->break_evens) {
    if (!point) {
      harmless.push_back(text("`{}`", input));
      continue;
    }
    const std::string change = show_change(likeliest, value);
    lines.push_back(text("With `{}` at {}{}, {} would win.", input, show(value),
                         equal(likeliest, value) ? ", its likeliest"
                         : change.empty()        ? ""
                                                 : text(" ({})", change),
                         runtime::changes_in_words(space, winner.point, search.points[*point].point)));
  }
  if (!harmless.empty())
    lines.push_back(text("No value of {} alone changes the winner.", join(harmless, ", ", " or ")));
  if (!certainty->settlements.empty()) {
    const auto& [unknown, is_input, confidence] = certainty->settlements.front();
    lines.push_back(text("{} would settle the most: a choice made after it would be right {} of the time.",
                         is_input ? text("A firm figure for `{}`", unknown) : "A measurement of " + unknown,
                         show_chance(confidence)));
  }
  if (certainty->interpolation_error > 2 * kNoticeable)
    lines.push_back(text("These figures are interpolated, and a test found a goal off by {}.",
                         show_percent(certainty->interpolation_error)));
  return lines;
}

std::string odds_table(const Space& space, const Exploration& search) {
  constexpr std::size_t kMostRows = 6;
  constexpr double kWorthARow = 0.01;
  if (certainty_of(search) == nullptr) return "";
  std::vector<const Outcome*> rivals;
  for (const std::size_t index : search.scenarios[search.default_scenario].points) {
    const Outcome& point = search.points[index];
    if (point.odds && (point.odds->chance_best >= kWorthARow || &point == search.winner())) rivals.push_back(&point);
  }
  if (rivals.size() < 2) return "";
  std::ranges::stable_sort(rivals, std::greater<>(), [&](const Outcome* point) {
    return std::pair(point == search.winner(), point->odds.value().chance_best);
  });
  const std::string goal(space.goals[0].value->at.text());
  Table table;
  Table::Row head;
  for (const Global* param : space.params) head.push_back(param->name);
  head.insert(head.end(), {"chance best", "regret", goal + ", 80% interval"});
  table.add(std::move(head));
  for (const Outcome* point : std::span(rivals).first(std::min(kMostRows, rivals.size()))) {
    const runtime::Odds& odds = point->odds.value();
    Table::Row row;
    for (const auto& [name, value] : point->params.entries()) row.push_back(point->brief(name));
    row.insert(row.end(), {show_chance(odds.chance_best), show_estimate(goal, odds.regret, {0, odds.regret.value}),
                           show_interval(goal, odds.regret.dimension, odds.goal_intervals.front())});
    if (!point->feasible()) row.emplace_back("infeasible at the likeliest values");
    table.add(std::move(row));
  }
  return '\n' + table.draw();
}

}  // namespace xhs::tools
