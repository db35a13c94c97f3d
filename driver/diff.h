// What changed between an earlier design and this one.
#pragma once

#include <memory>

#include "driver/disk.h"
#include "frontend/compile.h"
#include "runtime/evaluation/evaluation.h"

namespace xhs::driver {

enum DiffSection : std::uint8_t { kParams, kRules, kParts, kFigures, kTotals, kWorkloads, kReports, kDiffSections };

struct Change {
  std::string name;
  Value from;
  Value to;
};

struct Changes {
  std::string against;
  bool old_passes = false;
  bool new_passes = false;
  Diagnostics introduced;
  Diagnostics fixed;
  std::array<std::vector<Change>, kDiffSections> sections;
  std::vector<std::string> edits;  ///< of the params that are structures
  bool unlisted = false;           ///< no section has a change, and yet the hardware or a workload differs

  bool any() const { return unlisted || !std::ranges::all_of(sections, &std::vector<Change>::empty); }
};

class Diff {
 public:
  /// Reads and evaluates the old design: the file `old`, or else `spec` at that git revision. One with errors counts as
  /// not legal. A setting applies to it if it has that param.
  Diff(std::string old, const std::string& spec, const std::vector<std::string>& settings, bool simulate,
       runtime::RunStore* store);

  /// Null if it does not compile.
  runtime::Evaluation* old_design() { return design_ ? &*design_ : nullptr; }
  Changes compare(runtime::Evaluation& design, const runtime::Outcome& outcome);

 private:
  std::string label_;
  std::unique_ptr<Disk> files_;
  frontend::Compilation compilation_;
  std::optional<runtime::RunCache> runs_;
  std::optional<runtime::Evaluation> design_;
  runtime::Outcome outcome_;
};

}  // namespace xhs::driver
