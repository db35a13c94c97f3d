// The code lens above each workload, which simulates it and then shows its headline.
#pragma once

#include <map>
#include <mutex>

#include "tools/lsp/analysis.h"

namespace xhs::tools::lsp {

inline constexpr const char* kSimulate = "xhsc.simulate";

/// Any thread may call it.
class Lenses {
 public:
  List list(const Analysis& analysis, const std::string& uri);

  struct Simulated {
    Map workloads;
    bool feasible = false;
    std::string message;
  };
  /// `texts` are the unsaved files. Throws a Failure.
  Simulated simulate(const std::string& path, const std::map<std::string, std::string>& texts);

 private:
  std::mutex mutex_;
  /// By path: the text that was simulated, and a line for each workload.
  std::map<std::string, std::pair<Hash, Map>> headlines_;
};

}  // namespace xhs::tools::lsp
