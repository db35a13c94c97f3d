#include "tools/report/report.h"

#include <algorithm>

#include "ir/results/table.h"
#include "ir/support/text.h"
#include "ir/support/units.h"
#include "runtime/optimizer/answers.h"
#include "tools/records/json.h"
#include "tools/records/records.h"
#include "tools/text/certainty.h"
#include "tools/text/summary.h"
#include "tools/text/verdict.h"

namespace xhs::tools {
namespace {

using runtime::Outcome;

/// A number to sort and plot by, with its text.
Map cell(std::string_view key, const Value& value) {
  return {{"value", value.number() != nullptr ? Value(value.number()->value) : Value()},
          {"text", show_figure(key, value)}};
}

List strings(const std::vector<std::string>& all) {
  List list;
  for (const std::string& words : all) list.add(words);
  return list;
}

/// The figures that designs are compared on: the goals, the reports, each workload's pace, the cost and the power.
Map measures_of(const Space& space, const Outcome& point) {
  Map all;
  for (std::size_t i = 0; i < space.goals.size(); ++i)
    all.set(std::string(space.goals[i].value->at.text()), i < point.goals.size() ? point.goals[i] : Value());
  all.set_all(point.reports);
  for (const runtime::WorkloadOutcome& workload : point.workloads) {
    const Named<Value> pace = main_figure(*workload.results);
    all.set(text("{}.{}", workload.name, pace.name), pace.value);
  }
  if (point.system) all.set_all({{"system.cost", value_of(point.cost())}, {"system.power", value_of(point.power())}});
  return all;
}

Map describe_design(const Space& space, const Outcome& point) {
  Map params;
  for (const auto& [name, value] : point.params.entries())
    params.set(name, Map{{"value", value.number() != nullptr ? Value(value.number()->value) : Value()},
                         {"text", point.brief(name)}});
  Map measures;
  const Map figures = measures_of(space, point);
  for (const auto& [name, value] : figures.entries()) measures.set(name, cell(show(name), value));
  return {{"params", std::move(params)},
          {"measures", std::move(measures)},
          {"fault", point.first_error() != nullptr ? point.first_error()->message : ""}};
}

/// The interval that should hold a measure four times in five, if it is a goal or a workload's result.
std::optional<Interval> interval_of(const Space& space, const Outcome& point, std::string_view measure) {
  for (std::size_t goal = 0; point.odds && goal < space.goals.size(); ++goal) {
    const Interval own = point.odds->goal_intervals[goal];
    if (space.goals[goal].value->at.text() == measure && own.low < own.high) return own;
  }
  for (const runtime::WorkloadOutcome& workload : point.workloads) {
    for (const auto& [result, own] : common(*workload.results).interval) {
      if (text("{}.{}", workload.name, result) == measure) return own;
    }
  }
  return std::nullopt;
}

/// The measures as the first screen shows them: to the digits that are known, and to three without an interval.
Map estimates_of(const Space& space, const Outcome& point) {
  constexpr double kSlight = 1e-3;
  Map all;
  const Map figures = measures_of(space, point);
  for (const auto& [name, value] : figures.entries()) {
    if (value.number() == nullptr) continue;
    const auto [figure, dimension] = *value.number();
    const std::optional<Interval> interval = interval_of(space, point, show(name));
    const bool is_count = dimension.plain() && is_whole(figure);
    const Interval known = interval.value_or(Interval{0, is_count ? 0 : kSlight * std::abs(figure)});
    all.set(name, Map{{"text", show_estimate(show(name), value, known)},
                      {"interval", interval ? show_interval(show(name), dimension, *interval) : ""}});
  }
  return all;
}

/// The unit that each measure is plotted in, as its size and its name.
Map units_of(const Space& space, const Outcome& point) {
  Map figures = measures_of(space, point);
  figures.set_all(point.params);
  Map units;
  for (const auto& [name, value] : figures.entries()) {
    const std::string shown = show(value);
    const std::string spelling = shown.substr(std::min(shown.size(), shown.find(' ') + 1));
    const std::optional<Unit> unit = value.number() != nullptr ? parse_unit(spelling) : std::nullopt;
    units.set(name, Map{{"size", unit ? static_cast<double>(unit->scale) : 1.0}, {"name", unit ? spelling : ""}});
  }
  return units;
}

Map describe_search(const ReportSubject& subject) {
  constexpr std::size_t kMostDesigns = 5000;
  const Space& space = subject.design.space();
  const runtime::Exploration& search = *subject.search;
  List designs;
  for (std::size_t number = 0; number < search.scenarios.size(); ++number) {
    const runtime::Scenario& scenario = search.scenarios[number];
    for (std::size_t i = 0; i < scenario.points.size(); ++i) {
      const auto place = std::ranges::find(scenario.front, scenario.points[i]);
      if (i * search.scenarios.size() >= kMostDesigns && place == scenario.front.end()) continue;
      Map design = describe_design(space, search.points[scenario.points[i]]);
      design.set_all({{"usual", number == search.default_scenario},
                      {"front", place != scenario.front.end()},
                      {"winner", place == scenario.front.begin() && place != scenario.front.end()}});
      if (const std::optional<runtime::Odds>& odds = search.points[scenario.points[i]].odds) {
        design.set("odds",
                   Map{{"chance best", Map{{"value", odds->chance_best}, {"text", show_chance(odds->chance_best)}}},
                       {"regret", cell("", odds->regret)}});
      }
      designs.add(std::move(design));
    }
  }
  std::vector<std::string> why;
  if (search.winner() != nullptr) {
    why = answers(space, search, subject.baseline);
    if (const std::vector<std::string> edits = runtime::edits_to_baseline(space, search.winner()->point);
        !edits.empty())
      why.insert(why.begin(), text("To build it, {}.", join(edits, "; ")));
  }
  List sweeps;
  for (const Global* param : space.params) {
    if (param->sort == Global::Sort::Sweep) sweeps.add(param->name);
  }
  return {{"designs", std::move(designs)},
          {"sweeps", std::move(sweeps)},
          {"simulated", count_of(search.points)},
          {"tally", summarise_tally(search)},
          {"certainty", strings(certainty_in_words(space, search))},
          {"why", strings(why)}};
}

List describe_workloads(const ReportSubject& subject) {
  List all;
  for (const runtime::WorkloadOutcome& workload : subject.outcome.workloads) {
    const AnyResults& results = *workload.results;
    List rows;
    for (const Table::Row& row : workload_rows(workload)) rows.add(strings(row));
    List breakdown;
    for (const auto& [part, time] : common(results).breakdown) {
      if (time > Time{}) breakdown.add(Map{{"name", part}, {"value", time}, {"text", show(time)}});
    }
    const Global& declared = **std::ranges::find(subject.design.space().portfolio, workload.name, &Global::name);
    const runtime::Run& run = subject.design.run(declared);
    const auto* service = std::get_if<ServingWorkload>(&subject.design.workload(declared));
    const auto* served = std::get_if<ServingResults>(&results);
    all.add(Map{{"name", workload.name},
                {"verdict", bottleneck_in_words(results)},
                {"rows", std::move(rows)},
                {"breakdown", std::move(breakdown)},
                {"timeline", run.timeline != nullptr ? Value(draw_timeline(*run.timeline)) : Value()},
                {"curve", served != nullptr ? value_of(served->curve) : Value()},
                {"max_tpot", service != nullptr ? value_of(service->max_tpot) : Value()},
                {"windows", served != nullptr ? value_of(served->windows) : Value()},
                {"frontier", served != nullptr ? value_of(served->frontier) : Value()}});
  }
  return all;
}

}  // namespace

std::string write_report(const ReportSubject& subject) {
  const Space& space = subject.design.space();
  const Outcome& outcome = subject.outcome;
  List goals;
  List question;
  for (const Goal& goal : space.goals) {
    goals.add(std::string(goal.value->at.text()));
    question.add(text("{} {}", goal.maximize ? "maximize" : "minimize", goal.value->at.text()));
  }
  Map data{{"spec", space.files[0]->path()},
           {"design", describe_design(space, outcome)},
           {"rounded", estimates_of(space, outcome)},
           {"system", outcome.system ? brief_label(outcome.system->label) : ""},
           {"goals", std::move(goals)},
           {"question", std::move(question)},
           {"units", units_of(space, outcome)},
           {"workloads", describe_workloads(subject)},
           {"provenance", subject.provenance},
           {"diagnostics", describe_diagnostics(outcome.diagnostics)}};
  if (subject.search != nullptr) data.set("search", describe_search(subject));
  if (subject.baseline != nullptr) {
    Map baseline = describe_design(space, *subject.baseline);
    // The params shape no baseline that the spec names.
    if (space.baseline != nullptr && space.baseline->value != nullptr) baseline.set("params", Map{});
    baseline.set("system", subject.baseline->system ? brief_label(subject.baseline->system->label) : "");
    baseline.set("rounded", estimates_of(space, *subject.baseline));
    data.set("baseline", std::move(baseline));
  }
  if (subject.sensitivity != nullptr) {
    Map responses = describe_sensitivity(*subject.sensitivity);
    responses.set("estimated", subject.sensitivity->estimated);
    data.set("sensitivity", std::move(responses));
  }
  if (outcome.system) {
    const passes::BuiltSystem system = subject.design.built_system();
    data.set_all({{"topology", draw_topology(system)}, {"racks", draw_racks(system)}});
    data.set_all(draw_bill(system));
    if (outcome.system->tco.whole()) data.set("ownership", draw_ownership(*outcome.system));
  }
  // Inside a script, no `<` may stand for itself.
  std::string json;
  for (const char c : to_json(data, false)) json += c == '<' ? "\\u003c" : std::string{c};
  return text(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<title>xhsc report</title><style>{}</style></head>
<body><main></main><noscript>This report needs JavaScript to draw itself.</noscript>
<script type="application/json" id="data">{}</script>
<script>{}</script>
<script>{}</script></body></html>
)",
              kReportStyle, json, kReportCharts, kReportScript);
}

}  // namespace xhs::tools
