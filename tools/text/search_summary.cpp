// The text of `--explore` and `--sensitivity`.
#include <algorithm>

#include "ir/space/record.h"
#include "ir/support/units.h"
#include "runtime/optimizer/answers.h"
#include "tools/text/certainty.h"
#include "tools/text/summary.h"
#include "tools/text/verdict.h"

namespace xhs::tools {
namespace {

using runtime::Exploration;
using runtime::Outcome;

std::string goal_name(const Goal& goal) { return std::string(goal.value->at.text()); }

std::string points_table(const Space& space, const Exploration& search, const std::vector<std::size_t>& indices) {
  constexpr std::size_t kMostRows = 60;
  const bool bare = space.goals.empty() && space.reports.empty();
  Table table;
  Table::Row head;
  for (const Global* param : space.params) head.push_back(param->name);
  const bool expected = !indices.empty() && !search.points[indices.front()].expected_goals.empty();
  for (const Goal& goal : space.goals) head.push_back((expected ? "expected " : "") + goal_name(goal));
  for (const Global* report : space.reports) head.push_back(report->name);
  for (std::size_t i = 0; bare && i < space.portfolio.size(); ++i) head.push_back(space.portfolio[i]->name + ".time");
  table.add(head);
  for (const std::size_t index : std::span(indices).first(std::min(kMostRows, indices.size()))) {
    const Outcome& point = search.points[index];
    Table::Row row;
    const auto add = [&](const Value& value) { row.push_back(show_figure(head[row.size()], value)); };
    for (const auto& [name, value] : point.params.entries()) row.push_back(point.brief(name));
    if (point.feasible()) {
      std::ranges::for_each(point.expected_goals.empty() ? point.goals : point.expected_goals, add);
      for (const auto& [name, value] : point.reports.entries()) add(value);
      for (std::size_t i = 0; bare && i < space.portfolio.size(); ++i) add(common(*point.workloads[i].results).time);
    } else {
      row.emplace_back(describe(point.first_error()->code).name);
    }
    table.add(std::move(row));
  }
  return table.draw() + (indices.size() > kMostRows ? text("  and {} more: see --csv or --json\n",
                                                           grouped(count_of(indices) - static_cast<Count>(kMostRows)))
                                                    : "");
}

/// Each in full, with a line for each term of a long one, and as edits.
std::string structures(const Space& space, const Outcome& winner) {
  constexpr std::size_t kWidest = 100;
  std::string out;
  for (const auto& [name, outline] : winner.outlines.entries()) {
    const Value& value = *winner.params.find(name);
    std::string written = show(value);
    if (written.size() > kWidest && value.list() != nullptr) {
      ByName<Count> runs;
      for (const List::Run& run : value.list()->runs()) {
        const std::string item = show(run.value);
        (runs.empty() || runs.back().name != item ? runs.emplace_back(item, 0) : runs.back()).value += run.count;
      }
      std::vector<std::string> terms;
      for (const auto& [item, count] : runs)
        terms.push_back(count == 1 ? text("[{}]", item) : text("[{}] * {}", item, count));
      written = join(terms, " +\n    ");
    }
    out += text("\n  {} = {}\n", show(name), written);
  }
  for (const std::string& edit : runtime::edits_to_baseline(space, winner.point)) out += text("    - {}\n", edit);
  return out;
}

std::string comparison(const Space& space, const Outcome& winner, const Outcome* baseline) {
  const Outcome nothing;
  const Outcome& before = baseline != nullptr ? *baseline : nothing;
  const bool named = space.baseline != nullptr && space.baseline->value != nullptr;
  Table table;
  table.add({"", "baseline", "winner"});
  std::vector<std::string> shown;
  const auto add = [&](const std::string& name, const Value* from, const Value* to, bool figure) {
    if (to == nullptr || (figure && to->none()) || std::ranges::count(shown, name) > 0) return;
    shown.push_back(name);
    const auto cell = [&](const Value& value) { return figure ? show_figure(name, value) : show(value); };
    table.add({name, from != nullptr ? cell(*from) : "-", cell(*to),
               from != nullptr && figure ? show_change(*from, *to) : ""});
  };
  for (const auto& [name, value] : winner.params.entries()) {
    if (winner.outlines.find(name) == nullptr)
      add(show(name), named ? nullptr : before.params.find(name), &value, false);
  }
  for (std::size_t i = 0; i < winner.goals.size(); ++i)
    add(goal_name(space.goals[i]), before.goals.empty() ? nullptr : &before.goals[i], &winner.goals[i], true);
  const auto add_total = [&](const std::string& name, const Value& from, const Value& to) {
    add(name, before.system ? &from : nullptr, &to, true);
  };
  add_total("system.cost", value_of(before.cost()), value_of(winner.cost()));
  add_total("system.power", value_of(before.power()), value_of(winner.power()));
  for (const auto& [name, value] : winner.reports.entries()) add(show(name), before.reports.find(name), &value, true);
  std::string out = table.draw() + structures(space, winner);
  if (baseline != nullptr && !baseline->feasible())
    out += text("  The baseline fails: {}\n", baseline->first_error()->message);
  for (const runtime::WorkloadOutcome& workload : winner.workloads) {
    out += text("\n{}: {}\n  plan: {}\n", workload.name, bottleneck_in_words(*workload.results),
                plan_in_words(*workload.results));
  }
  return out;
}

}  // namespace

std::string summarise_tally(const Exploration& search) {
  constexpr double kExact = 1e15;
  const std::string size =
      search.space < kExact ? counted(std::llround(search.space), "point") : text("{:.3g} points", search.space);
  std::string out =
      text("Searched {}: {} illegal, {}{}{} simulated{}.\n", size, grouped(search.illegal),
           search.duplicates > 0 ? text("{} the same as another, ", grouped(search.duplicates)) : "",
           search.outranked > 0 ? text("{} worse than a feasible one, ", grouped(search.outranked)) : "",
           grouped(count_of(search.points)),
           search.proven || search.points.empty()
               ? ""
               : text(" ({} search{})", runtime::kStrategyNames[static_cast<int>(search.strategy)],
                      search.winner() != nullptr ? ": the winner is the best found, not a proven optimum" : ""));
  Table table;
  for (const runtime::Removal& removal : search.removed) {
    const Diagnostic& example = removal.example;
    table.add({grouped(removal.count),
               text("removed by {}{}{}", describe(example.code).name, example.rule.empty() ? "" : ": " + example.rule,
                    removal.simulated ? ", once simulated" : "")});
  }
  return out + table.draw();
}

std::vector<std::string> answers(const Space& space, const Exploration& search, const Outcome* baseline) {
  const Outcome& winner = *search.winner();
  std::vector<std::string> lines = explain_winner(space, search, baseline);
  for (const runtime::Relaxation& rule : search.relaxations) {
    lines.push_back(rule.gain == 0
                        ? text("No better design was seen just past {}.", rule.rule)
                        : text("It is held back by {}. {} would allow {}, {}{} better.", rule.rule,
                               rule.excess > 0 ? text("Giving way by {}", show_percent(rule.excess)) : "Dropping that",
                               runtime::changes_in_words(space, winner.point, rule.point),
                               rule.estimated ? "an estimated " : "", show_percent(rule.gain)));
  }
  if (search.cheapest && space.goals[0].value->stage >= Stage::Results) {
    const Outcome& cheapest = search.points[*search.cheapest];
    lines.push_back(
        &cheapest == &winner
            ? text("No cheaper design comes within the calibration's error of {}.", show_percent(search.error))
            : text("The cheapest design within the calibration's error of {} has {}: {} in cost, {} in `{}`.",
                   show_percent(search.error), runtime::changes_in_words(space, winner.point, cheapest.point),
                   show_change(value_of(winner.cost()), value_of(cheapest.cost())),
                   equal(winner.goals[0], cheapest.goals[0]) ? "no change"
                                                             : show_change(winner.goals[0], cheapest.goals[0]),
                   goal_name(space.goals[0])));
  }
  if (search.error == 0 && !winner.workloads.empty())
    lines.emplace_back(
        "No measurements give the error of these results, so a cheaper design close behind may be as good.");
  lines.emplace_back(search.proven
                         ? text("Every legal design{} was simulated.", search.outranked > 0 ? " that could win" : "")
                         : "It is the best found, not a proven optimum.");
  return lines;
}

std::string summarise_search(const Space& space, const Exploration& search, const Outcome* baseline) {
  std::string out = summarise_tally(search);
  std::vector<std::size_t> listed;
  for (const runtime::Scenario& scenario : search.scenarios) {
    if (space.goals.empty()) listed.insert(listed.end(), scenario.points.begin(), scenario.points.end());
    if (!scenario.front.empty()) listed.push_back(scenario.front[0]);
    if (!scenario.feasible && search.scenarios.size() > 1)
      out += text("  No design is feasible for {}.\n", show(scenario.sweeps));
  }
  if (space.goals.empty()) return listed.empty() ? out : out + '\n' + points_table(space, search, listed);
  if (search.scenarios.size() > 1 && !listed.empty())
    out += "\nWinner of each scenario\n" + points_table(space, search, listed);
  if (search.winner() == nullptr) return out;
  const runtime::Scenario& scenario = search.scenarios[search.default_scenario];
  const std::string where = search.scenarios.size() > 1 ? text(", for {}", show(scenario.sweeps)) : "";
  out += text("\nPareto front{}\n{}", where, points_table(space, search, scenario.front));
  out += text("\nWinner{}{}\n{}", where,
              search.winner()->expected_goals.empty() ? "" : ", with its figures at the likeliest values",
              comparison(space, *search.winner(), baseline));
  if (certainty_of(search) != nullptr)
    out += text("\nHow sure\n  {}\n{}", join(certainty_in_words(space, search), "\n  "), odds_table(space, search));
  return out + text("\nWhy\n  {}\n", join(answers(space, search, baseline), "\n  "));
}

std::string summarise_sensitivity(const runtime::Sensitivity& sensitivity) {
  Table table;
  Table::Row head = {"change"};
  Table::Row base = {"none"};
  for (std::size_t i = 0; i < sensitivity.measures.size(); ++i) {
    head.insert(head.end(), {sensitivity.measures[i], ""});
    base.insert(base.end(), {show_figure(sensitivity.measures[i], sensitivity.base[i]), ""});
  }
  table.add(head);
  table.add(base);
  for (const runtime::Response& response : sensitivity.responses) {
    Table::Row row = {response.resource ? text("{} +{}", response.name, show_percent(runtime::kSensitivityStep))
                                        : text("{} {} to {}", response.name, show(response.from), show(response.to))};
    for (std::size_t i = 0; i < response.goals.size(); ++i)
      row.insert(row.end(), {show_figure(sensitivity.measures[i], response.goals[i]),
                             show_change(sensitivity.base[i], response.goals[i])});
    row.resize(head.size());
    if (!response.fault.empty()) row.push_back("breaks " + response.fault);
    table.add(std::move(row));
  }
  return "\nSensitivity\n" + table.draw();
}

}  // namespace xhs::tools
