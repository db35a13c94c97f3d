// `--diff`: what changed between an earlier design and this one.
#pragma once

#include <memory>

#include "frontend/compile.h"
#include "runtime/evaluation/evaluation.h"
#include "tools/driver/disk.h"
#include "tools/xhsc/call.h"

namespace xhs::tools {

/// Each list of changes, by its key and its title.
inline constexpr std::pair<const char*, const char*> kDiffSections[] = {{"params", "Params"},
                                                                        {"rules", "Domains, requirements and goals"},
                                                                        {"parts", "Parts"},
                                                                        {"figures", "Figures"},
                                                                        {"totals", "Totals"},
                                                                        {"workloads", "Workloads"},
                                                                        {"reports", "Reports and goals"}};

class Diff {
 public:
  /// Reads and evaluates the old design. One with errors counts as not legal.
  explicit Diff(const Call& call, runtime::RunStore* store);

  /// Null if it does not compile.
  runtime::Evaluation* old_design() { return design_ ? &*design_ : nullptr; }
  /// The record that docs/editing.md describes.
  Map compare(runtime::Evaluation& design, const runtime::Outcome& outcome);

 private:
  std::string label_;
  std::unique_ptr<Disk> files_;
  frontend::Compilation compilation_;
  std::optional<runtime::RunCache> runs_;
  std::optional<runtime::Evaluation> design_;
  runtime::Outcome outcome_;
};

std::string diff_as_text(const Map& diff);
std::string diff_as_markdown(const Map& diff, const Map& provenance);

}  // namespace xhs::tools
