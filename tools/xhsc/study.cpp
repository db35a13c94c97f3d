#include "tools/xhsc/study.h"

#include <algorithm>

#include <filesystem>
#include "ir/support/text.h"
#include "tools/driver/identity.h"
#include "tools/driver/output.h"
#include "tools/xhsc/apply.h"
#include "tools/xhsc/csv.h"
#include "tools/xhsc/emit/emit.h"
#include "tools/xhsc/report/report.h"
#include "tools/xhsc/summary.h"

namespace xhs::tools {

using runtime::Evaluation;
using runtime::Outcome;

void Study::run() {
  join_others();
  if ((console_.launch.rank > 0 && team_ == nullptr) || !compile()) return;
  if (!call_.store.empty()) store_.emplace(call_.store);
  runs_.emplace(runtime::Options{.data = &disk_}, store_ ? &*store_ : nullptr);
  const bool traced = call_.emit == "chakra" || call_.emit == "astra-sim";
  const bool timed = call_.emit == "perfetto" || !call_.report.empty();
  const bool lowered = call_.emit == "ops";
  const bool keeps_details = traced || timed || lowered;
  runtime::RunCache detailed({.data = &disk_, .keep_timeline = timed, .keep_trace = traced, .keep_programs = lowered});
  runtime::RunCache& runs = keeps_details && !call_.explore ? detailed : *runs_;
  Evaluation design(space(), {}, runs, &runs);
  if (!call_.diff.empty()) diff_.emplace(call_, runs_->store());
  if (diff_ && diff_->old_design() != nullptr) design.compare_with(*diff_->old_design());
  passes::check_the_rest(design, diagnostics_);
  if (console_.launch.rank > 0) {
    if (all_ready(!diagnostics_.failed())) search();
    return;
  }
  if (call_.emit == "ir") export_text(print(space()));
  const bool simulated = call_.simulate || call_.explore || call_.sensitivity || keeps_details;
  if (call_.emit == "ir" && !simulated && !call_.json && call_.csv.empty()) return;
  const bool searching = call_.explore && all_ready(!diagnostics_.failed());
  const Outcome outcome = simulated && !diagnostics_.failed() ? design.simulate() : design.check();
  reply_.result.set_all({{"unchecked", describe_unchecked(outcome.unchecked)},
                         {"params", outcome.params},
                         {"system", describe_system(outcome)},
                         {"models", describe_models(design)},
                         {"workloads", describe_workloads(outcome)},
                         {"reports", outcome.reports}});
  searching ? explore(detailed, design, outcome) : describe_one(design, outcome);
}

void Study::finish() {
  all_ready(false);
  if (!store_) return;
  attempt(diagnostics_, [&] { store_->finish(); });
  if (store_->reused() > 0 && console_.launch.rank == 0)
    console_.err << text("xhsc: reused {} from {}\n", counted(store_->reused(), "run"), call_.store);
}

bool Study::compile() {
  original_ = read_named(disk_, call_.file());
  compilation_ = frontend::compile(call_.file(), original_, disk_, call_.settings);
  diagnostics_.add(compilation_.diagnostics);
  std::vector<std::string> taken = {call_.diff};
  for (const auto& file : space().files) {
    if (!file->library()) taken.push_back(file->path());
  }
  for (const std::string& output : {call_.store, call_.csv, call_.report,
                                    call_.emit != "chakra" && call_.emit != "astra-sim" ? call_.output : ""}) {
    if (output.empty()) continue;
    check_output(output, taken);
    taken.push_back(output);
  }
  if (!diagnostics_.failed() && call_.apply && space().goals.empty())
    fail(Code::Usage, {}, "--apply needs a winner, and the spec has no goal", "add a `minimize` or a `maximize`");
  for (const auto& [pinned, value] : space().pinned) {
    if (call_.apply && pinned->sort == Global::Sort::Sweep)
      fail(Code::Usage, {}, text("--apply would write the winner for another `{}` than the file's", pinned->name),
           "change that sweep's default instead of using --set");
  }
  return !diagnostics_.failed();
}

void Study::join_others() {
  if (console_.launch.size == 1 || !call_.explore) return;
  std::string why;
  team_ = join_team(console_.launch, why);
  if (team_ == nullptr)
    diagnostics_.add(
        {Code::NoPlugin,
         {},
         text("the search runs in one process of {}, since MPI cannot be used: {}", console_.launch.size, why)});
}

/// Every process reads the spec and opens the store for itself, and none may search unless all can. They ask once.
bool Study::all_ready(bool ready) {
  if (std::exchange(agreed_, true) || team_ == nullptr) return ready;
  Hash spec = 0;
  for (std::size_t i = 0; ready && i < space().files.size(); ++i) spec = mix_text(spec, space().files[i]->content());
  const std::string own = ready ? text("{} {}", kIdentity.model, spec) : "";
  const std::vector<std::string> all = team_->exchange(own);
  const auto odd = std::ranges::find_if(all, [&](const std::string& other) { return other != own; });
  if (ready && odd != all.end()) {
    diagnostics_.add(
        {Code::Usage,
         {},
         text("rank {} {}", odd - all.begin(),
              odd->empty() ? "cannot read the spec or open the store" : "has another spec or another xhsc"),
         "put them on a file system that all ranks share"});
  }
  return ready && odd == all.end();
}

runtime::Exploration Study::search() {
  runtime::SearchSettings settings = call_.search;
  if (console_.launch.rank == 0)
    settings.progress = [&](std::string_view phase, Count done, Count all) {
      show_progress(console_, phase, done, all);
    };
  settings.stop = console_.interrupted;
  settings.processes = team_.get();
  return runtime::explore(space(), *runs_, settings);
}

void Study::explore(runtime::RunCache& detailed, Evaluation& usual, const Outcome& at_defaults) {
  const runtime::Exploration found = search();
  diagnostics_.add(found.diagnostics);
  const Outcome* winner = found.winner();
  const std::optional<Outcome> compared =
      winner != nullptr ? std::optional(Evaluation(space(), winner->point, *runs_).baseline().simulate())
                        : std::nullopt;
  const Outcome* baseline = compared ? &*compared : nullptr;
  reply_.result.set("explore", describe_exploration(space(), found, baseline));
  reply_.summary = summarise_search(space(), found, baseline);
  const bool interrupted = std::ranges::count(diagnostics_.all(), Code::Interrupted, &Diagnostic::code) > 0;
  // Part of a search does not replace the whole of an earlier one.
  if (std::error_code error; interrupted && std::filesystem::is_regular_file(call_.csv, error)) {
    reply_.summary += text("\n{} was left as it is.\n", call_.csv);
  } else if (!call_.csv.empty()) {
    write_file(call_.csv, designs_as_csv(space(), found.points, disk_.provenance()));
  }
  if (interrupted) return;
  if (winner == nullptr && !diagnostics_.failed() &&
      (call_.apply || call_.sensitivity || (!call_.emit.empty() && call_.emit != "ir")))
    fail(Code::Infeasible, {},
         space().goals.empty() ? "without a goal there is no winner to go on with"
                               : "the default scenario has no feasible design to go on with");
  if (call_.apply && winner != nullptr) {
    const std::vector<std::string> changes = apply_winner(space(), winner->point, original_, disk_);
    reply_.summary += changes.empty() ? text("\n{} already holds the winner.\n", call_.file())
                                      : text("\nWrote {} to {}.\n", join(changes), call_.file());
  }
  Evaluation best(space(), winner != nullptr ? winner->point : usual.evaluator().point(), detailed, &*runs_);
  const runtime::Options& kept = detailed.options();
  if (kept.keep_timeline || kept.keep_trace || kept.keep_programs) best.simulate();
  follow_up(best, winner != nullptr ? *winner : at_defaults, &found, baseline);
}

void Study::describe_one(Evaluation& design, const Outcome& outcome) {
  runtime::add_with_advice(space(), outcome, *runs_, 48, diagnostics_);
  reply_.summary = summarise_design(space(), outcome);
  if (diff_) {
    const Map changes = diff_->compare(design, outcome);
    reply_.result.set("diff", changes);
    reply_.summary = call_.markdown ? diff_as_markdown(changes, disk_.provenance()) : diff_as_text(changes);
  }
  if (!call_.emit.empty() && call_.output.empty() && !reply_.exported) reply_.exported = "";
  if (!call_.csv.empty()) write_file(call_.csv, designs_as_csv(space(), {&outcome, 1}, disk_.provenance()));
  follow_up(design, outcome, nullptr, nullptr);
}

/// What is asked of the default design, or of a search's winner. Only the report is written for one that fails.
void Study::follow_up(Evaluation& design, const Outcome& outcome, const runtime::Exploration* exploration,
                      const Outcome* baseline) {
  const bool sound = !diagnostics_.failed() && outcome.feasible();
  std::optional<runtime::Sensitivity> responses;
  if (sound && (call_.sensitivity || (!call_.report.empty() && !(space().goals.empty() && space().portfolio.empty()))))
    responses = runtime::sensitivity(space(), outcome, *runs_, call_.search.jobs);
  if (responses && call_.sensitivity) {
    reply_.result.set("sensitivity", describe_sensitivity(*responses));
    reply_.summary += summarise_sensitivity(*responses);
  }
  if (!call_.report.empty()) {
    write_file(call_.report, write_report({design, outcome, exploration, baseline, responses ? &*responses : nullptr,
                                           disk_.provenance()}));
    if (!call_.markdown) reply_.summary += text("\nWrote {}.\n", call_.report);
  }
  if (sound && !call_.emit.empty() && call_.emit != "ir") emit(design);
}

void Study::emit(Evaluation& design) {
  if (design.system() == nullptr)
    fail(Code::MissingField, {}, text("--emit {} needs a system", call_.emit), "add `system = ...`");
  if (call_.emit == "bom" || call_.emit == "dot")
    return export_text(call_.emit == "bom" ? bill_of_materials(design.built_system())
                                           : folded_graph(design.built_system()));
  std::vector<NamedRun> runs;
  runs.reserve(space().portfolio.size());
  for (const Global* workload : space().portfolio) runs.push_back({workload->name, &design.run(*workload)});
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

void Study::export_text(std::string content) {
  if (call_.output.empty()) {
    reply_.exported = std::move(content);
  } else {
    write_file(call_.output, content);
  }
}

}  // namespace xhs::tools
