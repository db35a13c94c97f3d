// A spec that Python holds, and the calls on it. Nothing here touches Python, so all of it runs without the GIL.
#pragma once

#include <map>

#include "driver/spec.h"
#include "python/native/watch.h"

namespace xhs::python {

/// Each is `name=EXPR`.
using Settings = std::vector<std::string>;

/// It refers to nothing of the spec.
struct Reply {
  int status = 0;        ///< the command's exit status
  Map document;          ///< the result tree that the command's JSON is written from
  std::string text;      ///< what the command prints: a summary, or an export
  std::string messages;  ///< the diagnostics, as it prints them
};

/// Any number of threads may share one.
class Session {
 public:
  /// The spec at `path`, whose content is `source` if that is given.
  Session(std::string path, std::optional<std::string> source);

  /// The document has the `diagnostics`, the `names` of the params and sweeps, and the text of the `goals`.
  Reply compile(const Settings& settings);
  /// What the command does with these flags. Without any, it checks.
  Reply run(const Settings& settings, const std::vector<std::string>& flags, Watch& watch);
  /// Checks or simulates each point as a search would, on so many threads, or on all cores for 0. The document has the
  /// `points` that were finished, and the `diagnostics` of the spec or of the first point that does not compile.
  Reply evaluate(const std::vector<Settings>& points, bool simulate, int jobs, Watch& watch);

 private:
  std::string path_;
  std::map<std::string, std::string> texts_;  ///< in the place of files
  driver::SpecCache compiled_;
};

}  // namespace xhs::python
