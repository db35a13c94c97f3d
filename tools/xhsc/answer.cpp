#include "tools/xhsc/answer.h"

#include <algorithm>
#include <filesystem>

#include "driver/apply.h"
#include "driver/output.h"
#include "tools/emit/emit.h"
#include "tools/launch/launch.h"
#include "tools/records/csv.h"
#include "tools/report/report.h"
#include "tools/text/diff_summary.h"
#include "tools/text/summary.h"

namespace xhs::tools {

using runtime::Evaluation;
using runtime::Outcome;

void Answer::run(driver::SpecCache* specs) {
  if (call_.explore) team_.emplace(console_.launch, call_.question(), diagnostics_);
  Progress progress(console_);
  if (!compile(specs)) return;
  driver::Study& study = study_.emplace(subject_, disk_, call_.store);
  Evaluation& design = study.design(call_.explore ? driver::Details{} : details());
  if (!call_.diff.empty()) diff_.emplace(call_.diff, call_.file(), call_.settings, call_.simulate, study.store());
  if (diff_ && diff_->old_design() != nullptr) design.compare_with(*diff_->old_design());
  passes::check_the_rest(design, diagnostics_);
  const bool searching = team_ && team_->all_ready(diagnostics_.failed() ? nullptr : &space(), diagnostics_);
  if (follows()) {
    if (searching) study.explore(search_settings(progress));
    return;
  }
  if (call_.emit == "ir") export_text(print(space()));
  const bool simulated = call_.simulate || call_.explore || call_.sensitivity || details().any();
  if (call_.emit == "ir" && !simulated && !call_.json && call_.csv.empty()) return;
  if (simulated && !diagnostics_.failed()) study.run_ahead(call_.search.jobs);
  const Outcome outcome = simulated && !diagnostics_.failed() ? design.simulate() : design.check();
  if (outcome.legal) passes::warn_of_idle_inputs(design, diagnostics_);
  const auto reads_results = [](const Expr& expr) { return expr.stage == Stage::Results; };
  if (call_.simulate && outcome.legal && space().portfolio.empty() &&
      std::ranges::none_of(space().expressions, reads_results)) {
    diagnostics_.add({Code::NoEffect,
                      {},
                      "--simulate changes nothing, since the spec has no workload to run",
                      "declare one as `workload NAME: training { ... }`, or import one by its name"});
  }
  reply_.result.set_all({{"unchecked", describe_unchecked(outcome.unchecked)},
                         {"params", outcome.params},
                         {"uncertain", describe_uncertain(design)},
                         {"system", describe_system(outcome)},
                         {"models", describe_models(design)},
                         {"workloads", describe_workloads(outcome)},
                         {"reports", outcome.reports}});
  searching ? explore(outcome, progress) : describe_one(outcome);
}

void Answer::finish() {
  if (team_) team_->all_ready(nullptr, diagnostics_);
  driver::Store* store = study_ ? study_->store() : nullptr;
  if (store == nullptr) return;
  attempt(diagnostics_, [&] { store->finish(); });
  if (store->reused() > 0 && !follows())
    console_.err << text("xhsc: reused {} from {}\n", counted(store->reused(), "run"), call_.store);
}

driver::Details Answer::details() const {
  return {.timeline = call_.emit == "perfetto" || !call_.report.empty(),
          .trace = call_.emit == "chakra" || call_.emit == "astra-sim",
          .programs = call_.emit == "ops" || is_launcher(call_.emit)};
}

/// A search and the printed IR see a setting as a narrower space, and everything else as one point of the whole.
bool Answer::compile(driver::SpecCache* specs) {
  const bool as_point = specs != nullptr && (call_.settings.empty() || (!call_.explore && call_.emit != "ir"));
  subject_ = as_point ? specs->open(call_.file(), disk_, call_.settings)
                      : driver::SpecPoint{std::make_shared<const driver::Spec>(call_.file(), disk_, call_.settings)};
  diagnostics_.add(subject_.spec->diagnostics());
  check_outputs();
  return !diagnostics_.failed();
}

void Answer::check_outputs() const {
  std::vector<std::string> taken = {call_.diff};
  for (const auto& file : space().files) {
    if (!file->library()) taken.push_back(file->path());
  }
  for (const std::string& output : {call_.store, call_.csv, call_.report, details().trace ? "" : call_.output}) {
    if (output.empty()) continue;
    driver::check_output(output, taken);
    taken.push_back(output);
  }
  if (!diagnostics_.failed()) chosen_workloads();
  if (!diagnostics_.failed() && call_.apply && space().goals.empty())
    fail(Code::Usage, {}, "--apply needs a winner, and the spec has no goal", "add a `minimize` or a `maximize`");
  for (const auto& [pinned, value] : space().pinned) {
    if (call_.apply && pinned->sort == Global::Sort::Sweep)
      fail(Code::Usage, {}, text("--apply would write the winner for another `{}` than the file's", pinned->name),
           "change that sweep's default instead of using --set");
  }
}

runtime::SearchSettings Answer::search_settings(Progress& progress) const {
  runtime::SearchSettings settings = call_.search;
  if (!follows())
    settings.progress = [&progress](std::string_view phase, Count done, Count all) { progress.show(phase, done, all); };
  settings.keeps_losers = !call_.csv.empty();
  settings.stop = console_.interrupted;
  settings.processes = team_->processes();
  return settings;
}

void Answer::explore(const Outcome& at_defaults, Progress& progress) {
  const driver::Search search = study_->explore(search_settings(progress));
  if (console_.search_ended) console_.search_ended();
  const runtime::Exploration& found = search.found;
  diagnostics_.add(found.diagnostics);
  const Outcome* winner = found.winner();
  const Outcome* baseline = search.baseline ? &*search.baseline : nullptr;
  const Map settings = winner != nullptr ? driver::settings_of(space(), winner->point, disk_) : Map();
  reply_.result.set("explore", describe_exploration(space(), found, baseline, settings));
  reply_.summary = summarise_search(space(), found, baseline);
  const bool interrupted = std::ranges::count(diagnostics_.all(), Code::Interrupted, &Diagnostic::code) > 0;
  // Part of a search does not replace the whole of an earlier one.
  if (std::error_code error; interrupted && std::filesystem::is_regular_file(call_.csv, error)) {
    reply_.summary += text("\n{} was left as it is.\n", call_.csv);
  } else if (!call_.csv.empty()) {
    driver::write_file(call_.csv, designs_as_csv(space(), found.points, disk_.inputs(), call_.units));
  }
  if (interrupted) return;
  if (winner == nullptr && !diagnostics_.failed() &&
      (call_.apply || call_.sensitivity || (!call_.emit.empty() && call_.emit != "ir")))
    fail(Code::Infeasible, {},
         space().goals.empty() ? "without a goal there is no winner to go on with"
                               : "the default scenario has no feasible design to go on with");
  if (call_.apply && winner != nullptr) {
    const std::vector<std::string> changes = driver::apply_winner(space(), winner->point, subject_.spec->text(), disk_);
    reply_.summary += changes.empty() ? text("\n{} already holds the winner.\n", call_.file())
                                      : text("\nWrote {} to {}.\n", join(changes), call_.file());
  }
  const Outcome& best = winner != nullptr ? *winner : at_defaults;
  follow_up(study_->design_at(best.point, details()), best, &search);
}

void Answer::describe_one(const Outcome& outcome) {
  constexpr std::size_t kTries = 48;
  Evaluation& design = study_->design();
  study_->add_with_advice(outcome, kTries, diagnostics_);
  reply_.summary = summarise_design(space(), outcome);
  if (diff_) {
    const driver::Changes changes = diff_->compare(design, outcome);
    reply_.result.set("diff", describe_changes(changes));
    reply_.summary = call_.markdown ? diff_as_markdown(changes, disk_.inputs()) : diff_as_text(changes);
  }
  if (!call_.emit.empty() && call_.output.empty() && !reply_.exported) reply_.exported = "";
  if (!call_.csv.empty())
    driver::write_file(call_.csv, designs_as_csv(space(), {&outcome, 1}, disk_.inputs(), call_.units));
  follow_up(design, outcome, nullptr);
}

/// What is asked of the default design, or of a search's winner. Only the report is written for one that fails.
void Answer::follow_up(Evaluation& design, const Outcome& outcome, const driver::Search* search) {
  const bool sound = !diagnostics_.failed() && outcome.feasible();
  std::optional<runtime::Sensitivity> responses;
  if (sound && (call_.sensitivity || (!call_.report.empty() && !(space().goals.empty() && space().portfolio.empty()))))
    responses = call_.sensitivity ? study_->sensitivity(outcome, call_.search.jobs)
                                  : study_->estimated_sensitivity(outcome, search, call_.search.jobs);
  if (responses && call_.sensitivity) {
    reply_.result.set("sensitivity", describe_sensitivity(*responses));
    reply_.summary += summarise_sensitivity(*responses);
  }
  if (!call_.report.empty()) {
    const runtime::Exploration* exploration = search != nullptr ? &search->found : nullptr;
    const Outcome* baseline = search != nullptr && search->baseline ? &*search->baseline : nullptr;
    driver::write_file(call_.report,
                       write_report({design, outcome, exploration, baseline, responses ? &*responses : nullptr,
                                     describe_provenance(disk_.inputs())}));
    if (!call_.markdown) reply_.summary += text("\nWrote {}.\n", call_.report);
  }
  if (sound && !call_.emit.empty() && call_.emit != "ir") emit(design);
}

void Answer::emit(Evaluation& design) {
  if (design.system() == nullptr)
    fail(Code::MissingField, {}, text("--emit {} needs a system", call_.emit), "add `system = ...`");
  const passes::BuiltSystem system = design.built_system();
  if (call_.emit == "bom") return export_text(bill_of_materials(system, call_.units));
  if (call_.emit == "cables") return export_text(cable_list(system, call_.units));
  if (call_.emit == "dot") return export_text(folded_graph(system));
  if (call_.emit == "infragraph") return export_text(as_infragraph(system));
  if (call_.emit == "slurm") return export_text(slurm_topology(system));
  if (is_launcher(call_.emit)) return emit_plan(design);
  std::vector<NamedRun> runs;
  for (const Global* workload : chosen_workloads()) runs.push_back({workload->name, &design.run(*workload)});
  if (runs.empty()) fail(Code::MissingField, {}, text("--emit {} needs a workload", call_.emit));
  if (call_.emit == "perfetto") return export_text(perfetto_timeline(runs));
  const auto leave_out = [&](auto lacks, const std::string& limit) {
    if (std::erase_if(runs, lacks) == 0) return;
    if (runs.empty()) fail(Code::Unsupported, {}, limit);
    diagnostics_.add({Code::NoEffect, {}, limit + ", so the others are left out"});
  };
  if (call_.emit == "ops") {
    leave_out([](const NamedRun& run) { return run.run->programs.empty(); },
              "only `training`, `serving`, `collective`, `kernel` and `hpcg` workloads are programs of operators");
    return export_text(print_programs(runs));
  }
  leave_out([](const NamedRun& run) { return run.run->trace.trace == nullptr; },
            "only `training`, `collective`, `kernel` and `trace` workloads can be written as traces");
  for (const NamedRun& run : runs)
    reply_.summary += export_trace(run, call_.emit == "astra-sim", call_.output, runs.size() > 1);
}

std::vector<const Global*> Answer::chosen_workloads() const {
  if (call_.workload.empty()) return space().portfolio;
  std::vector<std::string> names;
  for (const Global* workload : space().portfolio) {
    if (workload->name == call_.workload) return {workload};
    names.push_back(workload->name);
  }
  fail(Code::Usage, {}, text("the spec has no workload `{}`", call_.workload),
       names.empty() ? "" : "it has " + join(names, ", ", " and "));
}

void Answer::emit_plan(Evaluation& design) {
  std::vector<const Global*> fitting = chosen_workloads();
  std::erase_if(fitting, [&](const Global* workload) { return !launches(call_.emit, design.workload(*workload)); });
  const std::string_view kind = std::ranges::count(kTrainers, call_.emit) > 0 ? "training" : "serving";
  if (fitting.empty())
    fail(Code::Unsupported, {},
         text("--emit {} needs a `{}` workload, and {}", call_.emit, kind,
              call_.workload.empty() ? "the spec has none" : text("`{}` is not one", call_.workload)));
  if (fitting.size() > 1)
    fail(Code::Usage, {}, text("the spec has {} `{}` workloads", fitting.size(), kind),
         text("choose one, as in `--workload {}`", fitting[0]->name));
  const Global& chosen = *fitting[0];
  export_text(launch_flags(call_.emit,
                           {chosen.name, design.workload(chosen), design.run(chosen), design.built_system(), disk_}));
}

void Answer::export_text(std::string content) {
  if (call_.output.empty()) {
    reply_.exported = std::move(content);
  } else {
    driver::write_file(call_.output, content);
  }
}

}  // namespace xhs::tools
