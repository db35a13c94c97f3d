#include "runtime/optimizer/batch_evaluator.h"

#include <mutex>

#include "ir/support/interrupt.h"
#include "ir/support/text.h"
#include "runtime/evaluation/packing.h"
#include "runtime/optimizer/hardware_graph.h"
#include "runtime/optimizer/variation.h"
#include "runtime/support/parallel.h"

namespace xhs::runtime {
namespace {

Options estimating(Options options) {
  options.fidelity = Fidelity::Estimate;
  return options;
}

}  // namespace

BatchEvaluator::BatchEvaluator(const Space& space, RunCache& runs, const BatchSettings& settings)
    : space_(space), runs_(runs), estimates_(estimating(runs.options()), runs.store()), settings_(settings) {}

Outcome BatchEvaluator::evaluate(const Point& point, Depth depth) {
  if (settings_.evaluate) return settings_.evaluate(point, depth);
  const bool only_checks = depth == Depth::Check || depth == Depth::Survey;
  const auto outcome_when = [&](bool relaxed) {
    Evaluation design(space_, point, depth == Depth::Simulate ? runs_ : estimates_);
    design.withhold_advice();
    if (relaxed) design.relax();
    Outcome outcome = only_checks ? design.check() : design.simulate();
    if (depth == Depth::Survey && outcome.legal && design.system() != nullptr) {
      outcome.graph = hardware_graph(design.built_system());
      if (!relaxed) outcome.identity = design.identity();
    }
    return outcome;
  };
  Outcome outcome = outcome_when(depth == Depth::Relaxed);
  if (outcome.legal || !could_be_legal(space_, outcome)) return outcome;
  // It cannot be the winner, but at other values of the uncertain inputs it may beat that.
  Outcome rival = outcome_when(true);
  if (!only_checks) rival.diagnostics.add(outcome.diagnostics);
  return rival;
}

std::vector<std::optional<Outcome>> BatchEvaluator::evaluate(std::span<const Point> points, Depth depth) {
  const std::size_t size = settings_.processes != nullptr ? settings_.processes->size : 1;
  std::vector<std::size_t> own;
  // Each round starts one process later, so that none always gets the same value of the last param.
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (size == 1 || (i + scramble(i / size)) % size == static_cast<std::size_t>(settings_.processes->rank))
      own.push_back(i);
  }
  const std::string_view phase = depth == Depth::Simulate   ? "simulating"
                                 : depth >= Depth::Estimate ? "estimating"
                                                            : "checking";
  std::vector<std::optional<Outcome>> outcomes(points.size());
  std::mutex mutex;
  Count done = 0;
  const auto work = [&] {
    if (settings_.progress && !own.empty()) settings_.progress(phase, 0, count_of(own));
    in_parallel(own.size(), settings_.jobs, [&](std::size_t i) {
      std::unique_lock lock(mutex);
      stopped_ = stopped_ || (settings_.stop && settings_.stop());
      if (stopped_) return;
      lock.unlock();
      try {
        outcomes[own[i]] = evaluate(points[own[i]], depth);
      } catch (const Interrupted&) {
        lock.lock();
        stopped_ = true;
        return;
      }
      lock.lock();
      if (settings_.progress) settings_.progress(phase, ++done, count_of(own));
    });
  };
  if (size == 1) {
    work();
    return outcomes;
  }
  // Whatever stops one process must stop all, or they would wait for it.
  Diagnostics faults;
  try {
    attempt(faults, work);
  } catch (const std::exception& error) {
    faults.add({Code::Unsupported, {}, text("rank {} failed: {}", settings_.processes->rank, error.what())});
  }
  share(outcomes, points, faults);
  if (faults.failed()) throw Failure(faults.all().front());
  return outcomes;
}

void BatchEvaluator::share(std::span<std::optional<Outcome>> outcomes, std::span<const Point> points,
                           Diagnostics& faults) {
  BatchShare own{stopped_, faults};
  for (Count i = 0; i < count_of(outcomes); ++i) {
    if (const std::optional<Outcome>& outcome = outcomes[i]) own.outcomes.emplace_back(i, *outcome);
  }
  const std::vector<std::string> all = settings_.processes->exchange(pack_share(own, space_));
  for (int rank = 0; rank < settings_.processes->size; ++rank) {
    if (rank == settings_.processes->rank) continue;
    BatchShare theirs = unpack_share(all[rank], space_);
    stopped_ |= theirs.stopped;
    faults.add(theirs.faults);
    for (auto& [place, outcome] : theirs.outcomes) {
      outcome.point = points[place];
      outcomes[place] = std::move(outcome);
    }
  }
}

}  // namespace xhs::runtime
