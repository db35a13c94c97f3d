#include "tools/xhsc/command.h"

#include <algorithm>
#include <filesystem>

#include "frontend/compile.h"
#include "tools/driver/disk.h"
#include "tools/driver/json.h"
#include "tools/driver/records.h"
#include "tools/xhsc/apply.h"
#include "tools/xhsc/calibrate/calibrate.h"
#include "tools/xhsc/call.h"
#include "tools/xhsc/catalogue.h"
#include "tools/xhsc/csv.h"
#include "tools/xhsc/emit/emit.h"
#include "tools/xhsc/summary.h"
#include "tools/driver/store.h"
#include "tools/driver/identity.h"

namespace xhs::tools {
namespace {

using runtime::Evaluation;
using runtime::Outcome;

constexpr int kInterrupted = 130;

class Command {
 public:
  explicit Command(const Console& console) : console_(console) {}

  int run(const std::vector<std::string>& arguments) {
    call_.json = std::ranges::count(arguments, "--json") > 0;
    try {
      attempt(diagnostics_, [&] {
        call_ = parse_call(arguments, console_.launch.on_node);
join_others();
if (console_.launch.rank == 0 || team_ != nullptr) dispatch();
});
if (store_) attempt(diagnostics_, [&] { store_->finish(); });
    } catch (const std::bad_alloc&) {
      diagnostics_.add({Code::Limit, {}, "xhsc ran out of memory"});
    } catch (const std::exception& bug) {
      diagnostics_.add(
          {Code::Unsupported, {}, text("internal error: {}", bug.what()), "please report it, with the spec"});
    }
    all_ready(false);
if (console_.launch.rank > 0) return report_alone();
if (store_ && store_->reused() > 0) console_.err << text("xhsc: reused {} from {}\n", counted(store_->reused(), "run"), call_.store);
for (const Diagnostic& diagnostic : diagnostics_.all()) console_.err << render(diagnostic, console_.colour);
    result_.set("diagnostics", describe_diagnostics(diagnostics_));
    console_.out << (call_.json ? to_json(result_) + '\n' : exported_.value_or(summary_)) << std::flush;
    if (!console_.out) console_.err << "xhsc: error[usage]: cannot write to standard output\n";
    const auto wrong_call = [](const Diagnostic& fault) {
      return fault.code == Code::Usage || fault.code == Code::Store ||
             (fault.error() && fault.at.file != nullptr && fault.at.file->path() == frontend::kSettingPath);
    };
    if (std::ranges::count(diagnostics_.all(), Code::Interrupted, &Diagnostic::code) > 0) return kInterrupted;
 return !console_.out || std::ranges::any_of(diagnostics_.all(), wrong_call) ? 2 : diagnostics_.failed() ? 1 : 0;
  }

 private:
  const Space& space() const { return *compilation_.space; }

  void join_others() {
    if (console_.launch.size == 1 || !call_.explore) return;
    std::string why;
    team_ = join_team(console_.launch, why);
    if (team_ == nullptr) diagnostics_.add({Code::NoPlugin, {}, text("the search runs in one process of {}, since MPI cannot be used: {}", console_.launch.size, why)});
  }

  /// Every process reads the spec and opens the store for itself, and none may search unless all can.
  bool all_ready(bool ready) {
    Hash spec = 0;
    for (std::size_t i = 0; ready && i < space().files.size(); ++i) spec = mix_text(spec, space().files[i]->content());
    const std::string own = ready ? text("{} {}", kIdentity.model, spec) : "";
    const std::vector<std::string> all = std::exchange(agreed_, true) || team_ == nullptr ? std::vector<std::string>() : team_->exchange(own);
    const auto odd = std::ranges::find_if(all, [&](const std::string& other) { return other != own; });
    if (ready && odd != all.end()) diagnostics_.add({Code::Usage, {}, text("rank {} {}", odd - all.begin(), odd->empty() ? "cannot read the spec or open the store" : "has another spec or another xhsc"), "put them on a file system that all ranks share"});
    return ready && odd == all.end();
  }

  /// The first process speaks for all, but only each knows whether its own store took everything.
  int report_alone() const {
    const auto fault = std::ranges::find(diagnostics_.all(), Code::Store, &Diagnostic::code);
    if (fault != diagnostics_.all().end()) console_.err << render(*fault, false);
    return fault != diagnostics_.all().end() ? 2 : 0;
  }

  void dispatch() {
    if (!call_.answer.empty() || call_.explain || call_.list) {
      summary_ = call_.explain ? explain(*call_.explain) : call_.list ? list_library(disk_, *call_.list) : call_.answer;
      result_.set("text", summary_);
      return;
    }
    if (!call_.calibrate.empty()) {
      calibrator_.run(call_, disk_, diagnostics_);
      summary_ = call_.output.empty() ? calibrator_.declarations : calibrator_.summary;
      result_.set("calibration", calibrator_.record);
      return;
    }
    if (!compile()) return;
if (!call_.store.empty()) store_.emplace(call_.store);
runs_.emplace(runtime::Options{.data = &disk_}, store_ ? &*store_ : nullptr);
if (console_.launch.rank > 0) {
  Diagnostics faults;
  Evaluation design(space(), {}, *runs_);
  passes::check_the_rest(design, faults);
  if (all_ready(!faults.failed())) search();
  return;
}
    if (call_.emit == "ir") export_text(print(space()));
    if (call_.emit == "ir" && !call_.simulate && !call_.explore && !call_.sensitivity && !call_.json &&
        call_.csv.empty())
      return;

    const bool of_results = call_.emit == "perfetto" || call_.emit == "chakra" || call_.emit == "astra-sim";
    runtime::RunCache detailed({.data = &disk_,
                                .keep_timeline = call_.emit == "perfetto",
                                .keep_trace = of_results && call_.emit != "perfetto"});
    runtime::RunCache& runs = of_results && !call_.explore ? detailed : *runs_;
    Evaluation design(space(), {}, runs, &runs);
    passes::check_the_rest(design, diagnostics_);
    const bool simulated =
        !diagnostics_.failed() && (call_.simulate || call_.explore || call_.sensitivity || of_results);
    Outcome outcome = simulated ? design.simulate() : design.check();
    result_.set_all({{"unchecked", describe_unchecked(outcome.unchecked)},
                     {"params", outcome.params},
                     {"system", outcome.system},
                     {"models", describe_models(design)},
                     {"workloads", outcome.workloads},
                     {"reports", outcome.reports}});
    if (call_.explore && all_ready(!diagnostics_.failed())) {
      const std::optional<Outcome> winner = explore();
      if (!winner) return;
      Evaluation best(space(), winner->point, detailed, &*runs_);
      if (of_results) best.simulate();
      return follow_up(best, *winner);
    }
    report(outcome);
    if (!call_.csv.empty()) write_file(call_.csv, designs_as_csv(space(), {&outcome, 1}));
    if (!diagnostics_.failed()) follow_up(design, outcome);
  }

  bool compile() {
    std::string why;
    const std::optional<std::string> content = disk_.read(call_.file, why);
    if (!content) fail(Code::Usage, {}, text("cannot read `{}`: {}", call_.file, why));
    original_ = *content;
    compilation_ = frontend::compile(call_.file, original_, disk_, call_.settings);
    diagnostics_.add(compilation_.diagnostics);
    std::vector<std::string> inputs;
    for (const auto& file : space().files) {
      if (!file->library()) inputs.push_back(file->path());
    }
    for (const std::string& output : {call_.csv, call_.store}) {
if (!output.empty()) check_output(output, inputs);
}
if (!call_.store.empty()) inputs.push_back(call_.store);
if (!call_.csv.empty()) check_output(call_.csv, inputs);
    if (!call_.output.empty() && call_.emit != "chakra" && call_.emit != "astra-sim")
      check_output(call_.output, inputs);
    if (!diagnostics_.failed() && call_.apply && space().goals.empty())
      fail(Code::Usage, {}, "--apply needs a winner, and the spec has no goal", "add a `minimize` or a `maximize`");
    for (const auto& [pinned, value] : space().pinned) {
      if (call_.apply && pinned->sort == Global::Sort::Sweep)
        fail(Code::Usage, {}, text("--apply would write the winner for another `{}` than the file's", pinned->name),
             "change that sweep's default instead of using --set");
    }
    return !diagnostics_.failed();
  }

  void report(const Outcome& outcome) {
    const std::optional<std::string> change =
        outcome.legal ? std::nullopt : runtime::nearest_legal_change(space(), *runs_);
    for (Diagnostic diagnostic : outcome.diagnostics.all()) {
      if (change && diagnostic.error() && diagnostic.help.empty()) diagnostic.help = text("`{}` would pass", *change);
      diagnostics_.add(std::move(diagnostic));
    }
    summary_ = summarise_design(space(), outcome);
    if (!call_.emit.empty() && call_.output.empty() && !exported_) exported_ = "";
  }

  runtime::Exploration search() {
    if (console_.launch.rank == 0) call_.search.progress = [&](std::string_view phase, Count done, Count all) { show_progress(console_, phase, done, all); };
    call_.search.stop = console_.interrupted;
    call_.search.team = team_.get();
    return runtime::explore(space(), *runs_, call_.search);
  }

  std::optional<Outcome> explore() {
    const runtime::Exploration search = this->search();
    diagnostics_.add(search.diagnostics);
    const Outcome* winner = search.winner();
    const std::optional<Outcome> baseline =
        winner != nullptr ? std::optional(Evaluation(space(), winner->point, *runs_).baseline().simulate())
                          : std::nullopt;
    result_.set("explore", describe_exploration(space(), search, baseline ? &*baseline : nullptr));
    summary_ = summarise_search(space(), search, baseline ? &*baseline : nullptr);
    if (!call_.csv.empty()) write_file(call_.csv, designs_as_csv(space(), search.points));
    if (std::ranges::count(diagnostics_.all(), Code::Interrupted, &Diagnostic::code) > 0) return std::nullopt;
if (winner == nullptr && !diagnostics_.failed() &&
        (call_.apply || call_.sensitivity || (!call_.emit.empty() && call_.emit != "ir"))) {
      fail(Code::Infeasible, {},
           space().goals.empty() ? "without a goal there is no winner to go on with"
                                 : "the default scenario has no feasible design to go on with");
    }
    if (call_.apply && winner != nullptr) {
      const std::vector<std::string> changes = apply_winner(space(), winner->point, original_, disk_);
      summary_ += changes.empty() ? text("\n{} already holds the winner.\n", call_.file)
                                  : text("\nWrote {} to {}.\n", join(changes), call_.file);
    }
    return winner != nullptr ? std::optional(*winner) : std::nullopt;
  }

  /// What is asked of a feasible design: the default one, or a search's winner.
  void follow_up(Evaluation& design, const Outcome& outcome) {
    if (call_.sensitivity) {
      const runtime::Sensitivity responses = runtime::sensitivity(space(), outcome, *runs_, call_.search.jobs);
      result_.set("sensitivity", describe_sensitivity(responses));
      summary_ += summarise_sensitivity(responses);
    }
    if (call_.emit.empty() || call_.emit == "ir") return;
    if (design.system() == nullptr)
      fail(Code::MissingField, {}, text("--emit {} needs a system", call_.emit), "add `system = ...`");
    if (call_.emit == "bom" || call_.emit == "dot")
      return export_text(call_.emit == "bom" ? bill_of_materials(design) : folded_graph(design));
    std::vector<NamedRun> runs;
    for (const Global* workload : space().portfolio)
      runs.push_back({workload->name, &design.run(*design.evaluator().global(*workload).object())});
    if (runs.empty()) fail(Code::MissingField, {}, text("--emit {} needs a workload", call_.emit));
    if (call_.emit == "perfetto") return export_text(perfetto_timeline(runs));
    for (const NamedRun& run : runs) export_trace(run, runs.size() > 1);
  }

  void export_text(std::string content) {
    if (call_.output.empty()) {
      exported_ = std::move(content);
    } else {
      write_file(call_.output, content);
    }
  }

  /// The path is a folder for ASTRA-sim, and for Chakra if it is one or ends in a slash; otherwise it is a prefix.
  void export_trace(const NamedRun& run, bool several) {
    namespace fs = std::filesystem;
    std::error_code error;
    const fs::path folder =
        (several ? fs::path(call_.output) / run.name : fs::path(call_.output) / "").lexically_normal() / "";
    if (call_.emit == "astra-sim") {
      summary_ += text("\nRun {} with:\n  AstraSim_Analytical_Congestion_Unaware {}\n", run.name,
                       write_astra_sim(run, folder.parent_path()));
      return;
    }
    const bool in_folder = call_.output.ends_with('/') || fs::is_directory(call_.output, error);
    const std::string prefix = in_folder ? (folder / run.name).string()
                               : several ? text("{}.{}", call_.output, run.name)
                                         : call_.output;
    make_folder(fs::path(prefix).parent_path());
    write_chakra(*run.run->trace.trace, prefix,
                 in_folder ? (folder / "comm_groups.json").string() : prefix + ".comm_groups.json", true);
    summary_ += text("\nWrote {} of {} as {}.RANK.et\n", counted(count_of(run.run->trace.trace->ranks), "rank"),
                     run.name, prefix);
  }

  const Console& console_;
  Disk disk_;
  std::unique_ptr<runtime::Team> team_;
  bool agreed_ = false;
  std::optional<Store> store_;
  std::optional<runtime::RunCache> runs_;
  Call call_;
  Calibrator calibrator_;
  std::string original_;
  frontend::Compilation compilation_;
  Diagnostics diagnostics_;
  Map result_{{"format", kResultFormat}, {"diagnostics", List{}}, {"unchecked", List{}}, {"params", Map{}},
              {"system", Map{}},         {"models", Map{}},       {"workloads", Map{}},  {"reports", Map{}}};
  std::string summary_;
  std::optional<std::string> exported_;  ///< takes the summary's place on standard output
};

}  // namespace

int run_command(const std::vector<std::string>& arguments, const Console& console) {
  return Command(console).run(arguments);
}

}  // namespace xhs::tools
