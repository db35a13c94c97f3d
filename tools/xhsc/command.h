// One call of xhsc, from the command line or from libxhs.
#pragma once

#include <map>

#include "driver/spec.h"
#include "tools/text/terminal.h"
#include "tools/xhsc/call.h"

namespace xhs::tools {

/// What a call ends with. It refers to nothing of the spec.
struct Printout {
  int status = 0;
  Map document;                     ///< the result, or the SARIF log where that is asked for
  std::optional<std::string> text;  ///< for standard output, unless that is to get the document as JSON

  std::string output() const;
};

/// What a program gives in the place of the disk, and keeps between its calls.
struct Session {
  std::map<std::string, std::string> texts;  ///< by path
  driver::SpecCache* specs = nullptr;
};

/// Diagnostics and progress go to the console's standard error. `make_call` may throw `usage`, which is then printed as
/// JSON if `json` says so.
Printout run_call(const std::function<Call()>& make_call, bool json, const Console& console,
                  const Session& session = {});
/// The same with a call that is parsed from arguments.
Printout run_arguments(const std::vector<std::string>& arguments, const Console& console, const Session& session = {});

/// It also prints, and gives the exit status.
int run_command(const std::vector<std::string>& arguments, const Console& console);

}  // namespace xhs::tools
