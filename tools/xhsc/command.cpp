#include "tools/xhsc/command.h"

#include <algorithm>

#include "ir/support/interrupt.h"
#include "ir/support/text.h"
#include "tools/lsp/server.h"
#include "tools/records/findings.h"
#include "tools/records/json.h"
#include "tools/records/records.h"
#include "tools/text/catalogue.h"
#include "tools/xhsc/answer.h"
#include "tools/xhsc/calibrate.h"
#include "tools/xhsc/files.h"
#include "tools/xhsc/validate.h"

namespace xhs::tools {
namespace {

constexpr int kWrongCall = 2;
constexpr int kInterrupted = 130;

class Command {
 public:
  Command(const Console& console, const Session& session)
      : console_(console), specs_(session.specs), disk_(session.texts) {}

  Printout run(const std::function<Call()>& make_call, bool json) {
    call_.json = json;
    try {
      attempt(reply_.diagnostics, [&] {
        call_ = make_call();
        if (!call_.lsp) dispatch();
      });
      if (call_.lsp) return {.status = lsp::serve(*console_.in, console_.out), .text = ""};
    } catch (const Interrupted&) {
      reply_.diagnostics.add({Code::Interrupted, {}, "the run was stopped"});
    } catch (const std::bad_alloc&) {
      reply_.diagnostics.add({Code::Limit, {}, "xhsc ran out of memory"});
    } catch (const std::exception& bug) {
      reply_.diagnostics.add(
          {Code::Unsupported, {}, text("internal error: {}", bug.what()), "please report it, with the spec"});
    }
    if (answer_) answer_->finish();
    return answer_ && answer_->follows() ? conclude_for_one() : conclude();
  }

 private:
  bool has(Code code) const { return std::ranges::count(reply_.diagnostics.all(), code, &Diagnostic::code) > 0; }

  void dispatch() {
    disk_.keep_hashes(call_.json || call_.markdown || !call_.report.empty() || !call_.csv.empty() ||
                      call_.diagnostics == "sarif");
    if (!call_.answer.empty() || call_.explain || call_.list) {
      reply_.summary = call_.explain ? explain(disk_, *call_.explain)
                       : call_.list  ? list_library(disk_, *call_.list)
                                     : call_.answer;
      reply_.result.set("text", reply_.summary);
    } else if (call_.init) {
      reply_.summary = write_starter(call_.files.empty() ? "design.xhs" : call_.file());
    } else if (call_.format) {
      reply_.summary = format_files(call_, disk_, formatted_, reply_.diagnostics);
    } else if (!call_.import_from.empty()) {
      const std::string spec = import_file(call_, disk_, formatted_, reply_.diagnostics);
      reply_.summary = call_.output.empty() ? spec : text("Wrote {}.\n", call_.output);
      reply_.result.set("text", spec);
    } else if (!call_.calibrate.empty()) {
      calibrator_.run(call_, disk_, reply_.diagnostics);
      reply_.summary = call_.output.empty() ? calibrator_.declarations : calibrator_.summary;
      reply_.result.set("calibration", calibrator_.record);
    } else if (!call_.validate.empty()) {
      validation_.run(call_, disk_, reply_.diagnostics);
      reply_.summary = validation_.summary;
      reply_.result.set("validation", validation_.record);
    } else {
      answer_.emplace(call_, console_, disk_, reply_).run(specs_);
    }
  }

  int status() const {
    const auto in_setting = [](const Diagnostic& fault) {
      return fault.error() && fault.at.file != nullptr && fault.at.file->path() == kSettingPath;
    };
    if (has(Code::Interrupted)) return kInterrupted;
    if (has(Code::Usage) || has(Code::Store) || std::ranges::any_of(reply_.diagnostics.all(), in_setting))
      return kWrongCall;
    return reply_.diagnostics.failed() ? 1 : 0;
  }

  Printout conclude() {
    const Diagnostics& diagnostics = reply_.diagnostics;
    for (const Diagnostic& diagnostic : diagnostics.all()) console_.err << render(diagnostic, console_.colour);
    const Map provenance = describe_provenance(disk_.inputs());
    if (call_.diagnostics == "sarif") return {status(), as_sarif(diagnostics, provenance)};
    reply_.result.set_all({{"diagnostics", describe_diagnostics(diagnostics)}, {"provenance", provenance}});
    Printout printout{status(), std::move(reply_.result)};
    if (call_.json) return printout;
    printout.text = std::move(reply_.exported).value_or(std::move(reply_.summary));
    if (call_.diagnostics == "github") printout.text->insert(0, as_annotations(diagnostics));
    return printout;
  }

  /// The first process of a search speaks for all, but only each knows whether its own store took everything.
  Printout conclude_for_one() const {
    for (const Diagnostic& diagnostic : reply_.diagnostics.all())
      console_.err << (diagnostic.code == Code::Store ? render(diagnostic, false) : "");
    return {.status = has(Code::Store) ? kWrongCall : 0, .text = ""};
  }

  const Console& console_;
  driver::SpecCache* specs_;
  driver::Overlay disk_;
  Call call_;
  Response reply_;
  // Each of these holds files that diagnostics point into.
  std::deque<SourceFile> formatted_;
  Calibrator calibrator_;
  Validation validation_;
  std::optional<Answer> answer_;
};

}  // namespace

std::string Printout::output() const { return text ? *text : to_json(document) + '\n'; }

Printout run_call(const std::function<Call()>& make_call, bool json, const Console& console, const Session& session) {
  return Command(console, session).run(make_call, json);
}

Printout run_arguments(const std::vector<std::string>& arguments, const Console& console, const Session& session) {
  return run_call([&] { return parse_call(arguments, console.launch.on_node); },
                  std::ranges::count(arguments, "--json") > 0, console, session);
}

int run_command(const std::vector<std::string>& arguments, const Console& console) {
  try {
    const Printout printout = run_arguments(arguments, console);
    console.out << printout.output() << std::flush;
    if (console.out) return printout.status;
    console.err << "xhsc: error[usage]: cannot write to standard output: the disk may be full, or the pipe closed\n";
    return printout.status == kInterrupted ? kInterrupted : kWrongCall;
  } catch (const std::exception& error) {
    console.err << "xhsc: error[limit]: the result is too large to print: " << error.what() << '\n';
    return 1;
  }
}

}  // namespace xhs::tools
