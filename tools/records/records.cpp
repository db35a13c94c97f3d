#include "tools/records/records.h"

#include <algorithm>

#include <llvm/ADT/StringExtras.h>
#include "driver/identity.h"
#include "ir/results/table.h"
#include "ir/support/text.h"
#include "passes/layers/stack.h"
#include "runtime/optimizer/answers.h"
#include "tools/text/verdict.h"

namespace xhs::tools {
namespace {

using runtime::Outcome;

Map describe_place(Location at) {
  if (at.file == nullptr) return {{"file", Value()}, {"line", Value()}, {"column", Value()}};
  return {{"file", at.file->path()}, {"line", at.file->line(at.begin)}, {"column", at.file->column(at.begin)}};
}

Map describe_diagnostic(const Diagnostic& diagnostic) {
  Map record{{"code", std::string(describe(diagnostic.code).name)},
             {"severity", diagnostic.error() ? "error" : "warning"},
             {"message", diagnostic.message}};
  record.set_all(describe_place(diagnostic.at));
  if (!diagnostic.help.empty()) record.set("help", diagnostic.help);
  List notes;
  for (const Note& note : diagnostic.notes) {
    Map entry{{"message", note.message}};
    entry.set_all(describe_place(note.at));
    notes.add(std::move(entry));
  }
  if (notes.size() > 0) record.set("notes", std::move(notes));
  return record;
}

List list_of(const std::vector<Value>& values) {
  List list;
  for (const Value& value : values) list.add(value);
  return list;
}

/// A total that lacks terms is a record in the table's form.
Map with_partial_apart(const Map& totals) {
  Map record;
  Map partial;
  for (const auto& [name, value] : totals.entries()) {
    record.add(name, value.map() != nullptr ? Value() : value);
    if (value.map() != nullptr) partial.add(name, value);
  }
  if (!partial.entries().empty()) record.add("partial", std::move(partial));
  return record;
}

Map describe_certainty(const runtime::Certainty& certainty, const std::vector<Outcome>& points) {
  Map break_even;
  for (const auto& [input, likeliest, value, point] : certainty.break_evens) {
    break_even.add(
        input, Map{{"likeliest", likeliest}, {"value", value}, {"params", point ? points[*point].params : Value()}});
  }
  List settles;
  for (const auto& [unknown, is_input, confidence] : certainty.settlements)
    settles.add(Map{{is_input ? "input" : "measurement", unknown}, {"confidence", confidence}});
  List ties;
  for (const std::size_t point : certainty.ties) ties.add(points[point].params);
  const bool names_cheapest = !certainty.ties.empty() && certainty.cheapest;
  return {{"confidence", certainty.confidence},
          {"break_even", std::move(break_even)},
          {"settles", std::move(settles)},
          {"ties", std::move(ties)},
          {"cheapest_of_tie", names_cheapest ? points[*certainty.cheapest].params : Value()},
          {"interpolation_error", certainty.interpolation_error}};
}

Map describe_scenario(const runtime::Scenario& scenario, const std::vector<Outcome>& outcomes,
                      const std::vector<Value>& points) {
  List front;
  for (const std::size_t index : scenario.front) front.add(points[index]);
  Map record{{"best", front.size() > 0 ? front[0] : Value()}, {"front", front}};
  if (scenario.certainty) record.set_all(describe_certainty(*scenario.certainty, outcomes));
  return record;
}

Map describe_odds(const runtime::Odds& odds) {
  List intervals;
  for (const auto& [low, high] : odds.goal_intervals) intervals.add(list_of({low, high}));
  return {{"chance_best", odds.chance_best},
          {"chance_feasible", odds.chance_feasible},
          {"regret", odds.regret},
          {"goal_intervals", std::move(intervals)}};
}

}  // namespace

List describe_diagnostics(const Diagnostics& diagnostics) {
  List list;
  for (const Diagnostic& diagnostic : diagnostics.all()) list.add(describe_diagnostic(diagnostic));
  return list;
}

List describe_unchecked(const std::vector<const Statement*>& requirements) {
  List list;
  for (const Statement* requirement : requirements) {
    Map record{{"requirement", std::string(requirement->operands[0]->at.text())}, {"why", requirement->why}};
    record.set_all(describe_place(requirement->at));
    list.add(std::move(record));
  }
  return list;
}

std::string uri_of(const std::string& path) {
  if (!path.starts_with('/')) return path;
  std::string uri = "file://";
  for (const char c : path)
    uri += llvm::isAlnum(c) || std::string_view("/-._~").find(c) != std::string_view::npos
               ? std::string(1, c)
               : text("%{:02X}", static_cast<unsigned char>(c));
  return uri;
}

std::string message_with_help(const Diagnostic& fault) {
  return fault.help.empty() ? fault.message : text("{}\nhelp: {}", fault.message, fault.help);
}

Map describe_models(passes::Binding& binding) {
  Map models;
  for (const Global& global : binding.space().globals) {
    if (!global.listed || global.sort != Global::Sort::Declaration || global.type.kinds != only(Kind::Model) ||
        !global.callable())
      continue;
    try {
      const Model model = bind_model(*binding.evaluator().global(global).object());
      const passes::Stack stack(model, passes::Prediction::Without, passes::Storage::AsCheckpoint);
      const passes::State one_token = stack.state({}, 1, Dtype::Bf16);
      models.set(global.name, Map{{"parameters", stack.parameters()},
                                  {"active_parameters", stack.active_parameters()},
                                  {"layers", model.layers},
                                  {"hidden", model.hidden},
                                  {"heads", model.heads},
                                  {"kv_heads", model.kv_heads},
                                  {"head_dim", model.head_dim},
                                  {"ffn", model.ffn},
                                  {"vocab", model.vocab},
                                  {"experts", model.experts},
                                  {"top_k", model.top_k},
                                  {"expert_ffn", model.expert_ffn},
                                  {"cache_per_token", one_token.cache},
                                  {"state_per_request", one_token.fixed},
                                  {"weight_bytes", stack.weight_bytes({model.weights, model.activations})}});
    } catch (const std::exception&) {
      continue;  // a base that others complete, or a fault that the legality pass reports
    }
  }
  return models;
}

Map describe_uncertain(passes::Binding& binding) {
  Map values;
  Diagnostics reported_by_the_check;
  for (const Global* input : binding.space().uncertain) {
    try {
      attempt(reported_by_the_check,
              [&] { values.add(input->name, runtime::detached(binding.evaluator().global(*input))); });
    } catch (const NeedsResults&) {
      continue;
    }
  }
  return values;
}

Map describe_provenance(const std::vector<driver::Input>& inputs) {
  List listed;
  for (const driver::Input& input : inputs) listed.add(Map{{"path", input.path}, {"sha256", input.sha256}});
  return {{"version", std::string(driver::kIdentity.version)},
          {"model", std::string(driver::kIdentity.model)},
          {"library", std::string(driver::kIdentity.library)},
          {"inputs", std::move(listed)}};
}

Map describe_changes(const driver::Changes& changes) {
  constexpr std::array<const char*, driver::kDiffSections> kKeys = {"params", "rules",     "parts",  "figures",
                                                                    "totals", "workloads", "reports"};
  Map record{{"old", changes.against},
             {"legality", Map{{"old", changes.old_passes},
                              {"new", changes.new_passes},
                              {"introduced", describe_diagnostics(changes.introduced)},
                              {"fixed", describe_diagnostics(changes.fixed)}}}};
  for (std::size_t section = 0; section < kKeys.size(); ++section) {
    List listed;
    for (const driver::Change& change : changes.sections[section])
      listed.add(Map{{"name", change.name}, {"old", change.from}, {"new", change.to}});
    record.add(kKeys[section], std::move(listed));
  }
  record.set_all({{"edits", list_of({changes.edits.begin(), changes.edits.end()})},
                  {"changed", changes.any()},
                  {"unlisted", changes.unlisted}});
  return record;
}

Map describe_system(const Outcome& outcome) {
  if (!outcome.system) return {};
  Map record{{"name", outcome.system->label}};
  record.set_all(with_partial_apart(to_map<ContainerTotals>(*outcome.system)));
  if (outcome.system->device_hours == 0) record.set("cost_per_device_hour", Value());
  record.add("tco_by_item", value_of(outcome.system->tco_by_item));
  Map fabrics;
  for (const auto& [name, totals] : outcome.system->fabrics) fabrics.add(name, with_partial_apart(to_map(totals)));
  record.add("fabrics", std::move(fabrics));
  return record;
}

Map describe_workloads(const Outcome& outcome) {
  Map all;
  for (const runtime::WorkloadOutcome& workload : outcome.workloads) {
    Map record = to_map(*workload.results);
    record.add("bottleneck", bottleneck_in_words(*workload.results));
    record.add("speedup", value_of(workload.speedup));
    if (workload.no_speedup) record.add("no_speedup", *workload.no_speedup);
    all.add(workload.name, std::move(record));
  }
  return all;
}

Map describe_point(const Outcome& outcome) {
  Map record{{"params", outcome.params},           {"goals", list_of(outcome.goals)},
             {"feasible", outcome.feasible()},     {"reports", outcome.reports},
             {"system", describe_system(outcome)}, {"workloads", describe_workloads(outcome)}};
  if (!outcome.expected_goals.empty()) record.add("expected_goals", list_of(outcome.expected_goals));
  if (outcome.odds) record.set_all(describe_odds(*outcome.odds));
  if (!outcome.diagnostics.all().empty()) record.set("diagnostics", describe_diagnostics(outcome.diagnostics));
  return record;
}

Map describe_exploration(const Space& space, const runtime::Exploration& exploration, const Outcome* baseline,
                         const Map& winning_settings) {
  std::vector<Value> points;
  points.reserve(exploration.points.size());
  for (const Outcome& point : exploration.points) {
    Map record = describe_point(point);
    if (&point == exploration.winner()) record.add("set", winning_settings);
    points.emplace_back(std::move(record));
  }
  List removed;
  for (const runtime::Removal& removal : exploration.removed) {
    removed.add(Map{{"code", std::string(describe(removal.example.code).name)},
                    {"rule", removal.example.rule},
                    {"count", removal.count},
                    {"simulated", removal.simulated}});
  }
  Map record{{"space", exploration.space},
             {"illegal", exploration.illegal},
             {"duplicates", exploration.duplicates},
             {"estimated", exploration.estimated},
             {"outranked", exploration.outranked},
             {"simulated", count_of(points)},
             {"strategy", std::string(runtime::kStrategyNames[static_cast<int>(exploration.strategy)])},
             {"proven", exploration.proven},
             {"removed", std::move(removed)}};
  record.set_all(describe_scenario(
      exploration.scenarios.empty() ? runtime::Scenario{} : exploration.scenarios[exploration.default_scenario],
      exploration.points, points));
  if (baseline != nullptr) record.set("baseline", describe_point(*baseline));
  if (exploration.winner() != nullptr) {
    List constraints;
    for (const runtime::Relaxation& rule : exploration.relaxations) {
      Map entry{{"rule", rule.rule}, {"binds", rule.gain > 0}};
      if (rule.gain > 0)
        entry.set_all(
            {{"excess", rule.excess}, {"gain", rule.gain}, {"params", rule.params}, {"estimated", rule.estimated}});
      constraints.add(std::move(entry));
    }
    const std::vector<std::string> why = explain_winner(space, exploration, baseline);
    const std::vector<std::string> edits = runtime::edits_to_baseline(space, exploration.winner()->point);
    record.set_all({{"why", list_of({why.begin(), why.end()})},
                    {"edits", list_of({edits.begin(), edits.end()})},
                    {"constraints", std::move(constraints)}});
  }
  if (exploration.cheapest) record.set_all({{"error", exploration.error}, {"cheapest", points[*exploration.cheapest]}});
  if (exploration.nearest_miss) record.set("nearest_miss", describe_point(*exploration.nearest_miss));
  List scenarios;
  for (const runtime::Scenario& scenario : exploration.scenarios) {
    Map entry{{"sweeps", scenario.sweeps}, {"feasible", scenario.feasible}};
    entry.set_all(describe_scenario(scenario, exploration.points, points));
    if (!scenario.sweeps.entries().empty()) scenarios.add(std::move(entry));
  }
  record.set_all({{"scenarios", std::move(scenarios)}, {"points", list_of(points)}});
  return record;
}

Map describe_sensitivity(const runtime::Sensitivity& sensitivity) {
  Map resources;
  List params;
  for (const runtime::Response& response : sensitivity.responses) {
    List changes;
    for (std::size_t i = 0; i < response.goals.size(); ++i) {
      const double base = sensitivity.base[i].number()->value;
      changes.add(base == 0 ? Value() : Value((response.goals[i].number()->value - base) / std::abs(base)));
    }
    Map record = response.resource ? Map{}
                                   : Map{{"param", response.name},
                                         {"from", response.from},
                                         {"to", response.to},
                                         {"label", text("{} to {}", response.name, show(response.to))}};
    record.set_all({{"goals", list_of(response.goals)}, {"change", std::move(changes)}});
    if (!response.fault.empty()) record.set("breaks", response.fault);
    response.resource ? resources.set(response.name, std::move(record)) : params.add(std::move(record));
  }
  return {{"goals", list_of({sensitivity.measures.begin(), sensitivity.measures.end()})},
          {"base", list_of(sensitivity.base)},
          {"step", runtime::kSensitivityStep},
          {"resources", std::move(resources)},
          {"params", std::move(params)}};
}

}  // namespace xhs::tools
