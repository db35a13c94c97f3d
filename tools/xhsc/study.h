// The modes that work on a design: check, simulate, explore and diff, with the exports and the report that follow.
#pragma once

#include "tools/driver/records.h"
#include "tools/driver/store.h"
#include "tools/xhsc/diff.h"
#include "tools/xhsc/terminal.h"

namespace xhs::tools {

/// What a call has to say.
struct Response {
  Diagnostics diagnostics;
  Map result{{"format", kResultFormat}, {"diagnostics", List{}}, {"unchecked", List{}}, {"params", Map{}},
             {"system", Map{}},         {"models", Map{}},       {"workloads", Map{}},  {"reports", Map{}}};
  std::string summary;
  std::optional<std::string> exported;  ///< takes the summary's place on standard output
};

class Study {
 public:
  Study(const Call& call, const Console& console, Disk& disk, Response& reply)
      : call_(call), console_(console), disk_(disk), reply_(reply), diagnostics_(reply.diagnostics) {}

  /// Throws a Failure.
  void run();
  /// Call it whether or not `run` threw.
  void finish();

 private:
  const Space& space() const { return *compilation_.space; }
  bool compile();
  void join_others();
  bool all_ready(bool ready);
  runtime::Exploration search();
  void explore(runtime::RunCache& detailed, runtime::Evaluation& usual, const runtime::Outcome& at_defaults);
  void describe_one(runtime::Evaluation& design, const runtime::Outcome& outcome);
  void follow_up(runtime::Evaluation& design, const runtime::Outcome& outcome, const runtime::Exploration* exploration,
                 const runtime::Outcome* baseline);
  void emit(runtime::Evaluation& design);
  void export_text(std::string content);

  const Call& call_;
  const Console& console_;
  Disk& disk_;
  Response& reply_;
  Diagnostics& diagnostics_;
  std::unique_ptr<runtime::ProcessGroup> team_;
  bool agreed_ = false;
  std::optional<Store> store_;
  std::optional<runtime::RunCache> runs_;
  std::string original_;
  frontend::Compilation compilation_;
  std::optional<Diff> diff_;
};

}  // namespace xhs::tools
