// The modes that work on a design: check, simulate, explore and diff, with the exports and the report that follow.
#pragma once

#include "driver/diff.h"
#include "driver/study.h"
#include "tools/records/records.h"
#include "tools/text/progress.h"
#include "tools/text/terminal.h"
#include "tools/xhsc/call.h"

namespace xhs::tools {

/// What a call has to say.
struct Response {
  Diagnostics diagnostics;
  Map result{{"format", kResultFormat}, {"diagnostics", List{}}, {"unchecked", List{}}, {"params", Map{}},
             {"system", Map{}},         {"models", Map{}},       {"workloads", Map{}},  {"reports", Map{}}};
  std::string summary;
  std::optional<std::string> exported;  ///< takes the summary's place on standard output
};

/// It holds the files that the response's diagnostics point into.
class Answer {
 public:
  Answer(const Call& call, const Console& console, driver::Disk& disk, Response& reply)
      : call_(call), console_(console), disk_(disk), reply_(reply), diagnostics_(reply.diagnostics) {}

  /// `specs` may be null. Throws a Failure.
  void run(driver::SpecCache* specs);
  /// Call it whether or not `run` threw.
  void finish();
  /// Whether another process of a search speaks for this one.
  bool follows() const { return team_ && team_->follows(); }

 private:
  const Space& space() const { return subject_.spec->space(); }
  driver::Details details() const;
  bool compile(driver::SpecCache* specs);
  void check_outputs() const;
  runtime::SearchSettings search_settings(Progress& progress) const;
  void explore(const runtime::Outcome& at_defaults, Progress& progress);
  void describe_one(const runtime::Outcome& outcome);
  void follow_up(runtime::Evaluation& design, const runtime::Outcome& outcome, const driver::Search* search);
  void emit(runtime::Evaluation& design);
  /// The portfolio, or the one that `--workload` names.
  std::vector<const Global*> chosen_workloads() const;
  void emit_plan(runtime::Evaluation& design);
  void export_text(std::string content);

  const Call& call_;
  const Console& console_;
  driver::Disk& disk_;
  Response& reply_;
  Diagnostics& diagnostics_;
  std::optional<driver::SearchTeam> team_;
  driver::SpecPoint subject_;
  std::optional<driver::Diff> diff_;
  std::optional<driver::Study> study_;
};

}  // namespace xhs::tools
