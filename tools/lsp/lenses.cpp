#include "tools/lsp/lenses.h"

#include "driver/study.h"
#include "ir/support/text.h"
#include "tools/lsp/positions.h"
#include "tools/records/records.h"
#include "tools/text/summary.h"
#include "tools/text/verdict.h"

namespace xhs::tools::lsp {
namespace {

Hash version_of(const Space& space) {
  Hash hash = 0;
  for (const auto& file : space.files) hash = file->library() ? hash : mix_text(hash, file->content());
  return hash;
}

}  // namespace

List Lenses::list(const Analysis& analysis, const std::string& uri) {
  if (analysis.space().system == nullptr) return {};
  const std::lock_guard lock(mutex_);
  const auto& [version, known] = headlines_[analysis.file().path()];
  List all;
  for (const Global* workload : analysis.space().portfolio) {
    const Value* line = version == version_of(analysis.space()) ? known.field(workload->name) : nullptr;
    all.add(Map{{"range", range_of(workload->at)},
                {"command", Map{{"title", line != nullptr ? *line : Value("Simulate")},
                                {"command", kSimulate},
                                {"arguments", List{uri}}}}});
  }
  return all;
}

Lenses::Simulated Lenses::simulate(const std::string& path, const std::map<std::string, std::string>& texts) {
  driver::Overlay files(texts);
  const auto spec = std::make_shared<const driver::Spec>(path, files);
  if (spec->diagnostics().failed()) fail(Code::Usage, {}, "the spec has errors");
  const runtime::Outcome outcome = driver::Study({spec}, files).design().simulate();
  Map lines;
  std::vector<std::string> message;
  for (const runtime::WorkloadOutcome& workload : outcome.workloads) {
    lines.set(workload.name, headline(*workload.results));
    message.push_back(
        text("{}: {}. {}", workload.name, headline(*workload.results), bottleneck_in_words(*workload.results)));
  }
  if (!outcome.feasible()) message.push_back(outcome.first_error()->message);
  const std::lock_guard lock(mutex_);
  headlines_[path] = {version_of(spec->space()), std::move(lines)};
  return {describe_workloads(outcome), outcome.feasible(), join(message, "\n")};
}

}  // namespace xhs::tools::lsp
