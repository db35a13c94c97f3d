// Evaluating many points: on threads, and on every process of an MPI job. All processes run the same search, each takes
// a share of every batch, and all learn all outcomes, so the result is that of one thread.
#pragma once

#include <functional>
#include <span>

#include "runtime/evaluation/evaluation.h"

namespace xhs::runtime {

/// An MPI communicator, or a stand-in for one.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;
  /// Every process gives some bytes, and gets those of all in order of rank.
  virtual std::vector<std::string> exchange(const std::string& own) = 0;

  int rank = 0;
  int size = 1;
};

enum class Depth : std::uint8_t {
  Check,
  Survey,  ///< a check that also gives the graph of the hardware, and the design's identity
  Estimate,
  Relaxed,  ///< an estimate that goes on past requirements and the limits of racks
  Simulate,
};

struct BatchSettings {
  int jobs = 1;
  ProcessGroup* processes = nullptr;
  /// These two are called from any thread, one call at a time.
  std::function<void(std::string_view phase, Count done, Count all)> progress;
  std::function<bool()> stop;
  /// Stands in for the evaluation of a point, as a benchmark's table of known outcomes does.
  std::function<Outcome(const Point&, Depth)> evaluate;
};

class BatchEvaluator {
 public:
  BatchEvaluator(const Space& space, RunCache& runs, const BatchSettings& settings);

  /// Once it is told to stop, outcomes that are not yet known stay empty.
  std::vector<std::optional<Outcome>> evaluate(std::span<const Point> points, Depth depth);
  Outcome evaluate(const Point& point, Depth depth);
  bool stopped() const { return stopped_; }

 private:
  void share(std::span<std::optional<Outcome>> outcomes, std::span<const Point> points, Diagnostics& faults);

  const Space& space_;
  RunCache& runs_;
  RunCache estimates_;
  const BatchSettings& settings_;
  bool stopped_ = false;
};

}  // namespace xhs::runtime
