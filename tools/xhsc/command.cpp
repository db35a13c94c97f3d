#include "tools/xhsc/command.h"

#include <algorithm>

#include "ir/support/text.h"
#include "tools/driver/json.h"
#include "tools/driver/records.h"
#include "tools/lsp/server.h"
#include "tools/xhsc/calibrate/calibrate.h"
#include "tools/xhsc/catalogue.h"
#include "tools/xhsc/files.h"
#include "tools/xhsc/findings.h"
#include "tools/xhsc/study.h"

namespace xhs::tools {
namespace {

constexpr int kInterrupted = 130;

class Command {
 public:
  explicit Command(const Console& console) : console_(console), disk_(console.texts) {}

  int run(const std::vector<std::string>& arguments) {
    call_.json = std::ranges::count(arguments, "--json") > 0;
    try {
      attempt(reply_.diagnostics, [&] {
        call_ = parse_call(arguments, console_.launch.on_node);
        if (!call_.lsp) dispatch();
      });
      if (call_.lsp) return lsp::serve(*console_.in, console_.out);
    } catch (const std::bad_alloc&) {
      reply_.diagnostics.add({Code::Limit, {}, "xhsc ran out of memory"});
    } catch (const std::exception& bug) {
      reply_.diagnostics.add(
          {Code::Unsupported, {}, text("internal error: {}", bug.what()), "please report it, with the spec"});
    }
    if (study_) study_->finish();
    try {
      return console_.launch.rank > 0 ? speak_for_one() : speak();
    } catch (const std::exception& error) {
      console_.err << "xhsc: error[limit]: the result is too large to print: " << error.what() << '\n';
      return 1;
    }
  }

 private:
  bool has(Code code) const { return std::ranges::count(reply_.diagnostics.all(), code, &Diagnostic::code) > 0; }

  void dispatch() {
    disk_.keep_hashes(call_.json || call_.markdown || !call_.report.empty() || !call_.csv.empty() ||
                      call_.diagnostics == "sarif");
    if (console_.launch.rank > 0 && !call_.explore) return;
    if (!call_.answer.empty() || call_.explain || call_.list) {
      reply_.summary = call_.explain ? explain(disk_, *call_.explain)
                       : call_.list  ? list_library(disk_, *call_.list)
                                     : call_.answer;
      reply_.result.set("text", reply_.summary);
    } else if (call_.init) {
      reply_.summary = write_starter(call_.files.empty() ? "design.xhs" : call_.file());
    } else if (call_.format) {
      reply_.summary = format_files(call_, disk_, formatted_, reply_.diagnostics);
    } else if (!call_.calibrate.empty()) {
      calibrator_.run(call_, disk_, reply_.diagnostics);
      reply_.summary = call_.output.empty() ? calibrator_.declarations : calibrator_.summary;
      reply_.result.set("calibration", calibrator_.record);
    } else {
      study_.emplace(call_, console_, disk_, reply_).run();
    }
  }

  int speak() {
    const Diagnostics& diagnostics = reply_.diagnostics;
    for (const Diagnostic& diagnostic : diagnostics.all()) console_.err << render(diagnostic, console_.colour);
    reply_.result.set_all({{"diagnostics", describe_diagnostics(diagnostics)}, {"provenance", disk_.provenance()}});
    if (call_.diagnostics == "github") console_.out << as_annotations(diagnostics);
    console_.out << (call_.diagnostics == "sarif" ? to_json(as_sarif(diagnostics, disk_.provenance())) + '\n'
                     : call_.json                 ? to_json(reply_.result) + '\n'
                                                  : reply_.exported.value_or(reply_.summary))
                 << std::flush;
    if (!console_.out)
      console_.err << "xhsc: error[usage]: cannot write to standard output: the disk may be full, or the pipe closed\n";
    const auto in_setting = [](const Diagnostic& fault) {
      return fault.error() && fault.at.file != nullptr && fault.at.file->path() == kSettingPath;
    };
    if (has(Code::Interrupted)) return kInterrupted;
    return !console_.out || has(Code::Usage) || has(Code::Store) || std::ranges::any_of(diagnostics.all(), in_setting)
               ? 2
           : diagnostics.failed() ? 1
                                  : 0;
  }

  /// The first process of a job speaks for all, but only each knows whether its own store took everything.
  int speak_for_one() const {
    for (const Diagnostic& diagnostic : reply_.diagnostics.all())
      console_.err << (diagnostic.code == Code::Store ? render(diagnostic, false) : "");
    return has(Code::Store) ? 2 : 0;
  }

  const Console& console_;
  Overlay disk_;
  Call call_;
  Response reply_;
  // Each of these holds files that diagnostics point into.
  std::deque<SourceFile> formatted_;
  Calibrator calibrator_;
  std::optional<Study> study_;
};

}  // namespace

int run_command(const std::vector<std::string>& arguments, const Console& console) {
  return Command(console).run(arguments);
}

}  // namespace xhs::tools
