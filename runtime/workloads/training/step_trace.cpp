// A training step as a program for each rank, for export.
#include "runtime/workloads/training/schedule.h"
#include "runtime/workloads/training/step.h"

namespace xhs::runtime {
namespace {

class StepTracer {
 public:
  StepTracer(Estimator& estimator, const Plan& plan) : estimator_(estimator), plan_(plan), trace_(plan.devices()) {
    estimator.step_time(plan);
    stages_ = each_stage(estimator.stages());
  }

  std::shared_ptr<const Trace> trace() {
    for (Count stage = 0; stage < plan_.pp; ++stage) {
      const std::vector<Slot> slots = stage_schedule(plan_, plan_.micro_batches(estimator_.job()), stage);
      const StageEnd end = estimator_.stage_end(plan_, stage, stages_[stage].layers, stages_[stage].sort);
      for (Count place = 0; place < plan_.stage_width(); ++place) {
        stage_ = stage;
        place_ = place;
        rank_ = static_cast<int>(plan_.rank(stage, place));
        last_ = beside_ = -1;
        exchanges(end.gather, 1, -1);
        int before_last = -1;
        for (const Slot& slot : slots) {
          before_last = last_;
          add_slot(slot);
        }
        exchanges(end.reduce, 1, before_last);
        trace_.compute(rank_, "optimizer", end.optimizer + end.gather.compute + end.reduce.compute, {}, {},
                       {last_, beside_});
      }
    }
    return trace_.finish();
  }

 private:
  /// Each exchange is a part that waits only for `early` and a part that waits for everything so far. Collectives that
  /// a pass repeats are joined into one of their summed size.
  void exchanges(const TimedPass& pass, double times, int early) {
    for (const Exchange& exchange : pass.exchanges) {
      const auto [stride, size] = stride_and_size(plan_, exchange.axis);
      std::vector<int> group;
      group.reserve(size);
      const Count first = place_ - place_ / stride % size * stride;
      for (Count i = 0; i < size; ++i) group.push_back(static_cast<int>(plan_.rank(stage_, first + i * stride)));
      if (exchange.axis == Axis::SiteData) {
        Placement& placement = estimator_.placement();
        const auto site = [&](int rank) { return placement.machine().network().site(placement.devices()[rank]); };
        std::erase_if(group, [&](int rank) { return site(rank) != site(rank_); });
      }
      const Bytes bytes = exchange.bytes * exchange.count * times;
      if (bytes.value * exchange.hidden >= real(size))
        beside_ = trace_.collective(rank_, exchange.op, bytes * exchange.hidden, group, {early, beside_});
      if (bytes.value * (1 - exchange.hidden) >= real(size))
        beside_ = last_ = trace_.collective(rank_, exchange.op, bytes * (1 - exchange.hidden), group, {last_, beside_});
    }
  }

  void add_slot(const Slot& slot) {
    const TimedLayer& layer = estimator_.layer(stages_[stage_].sort);
    const bool forward = slot.sort == Slot::Sort::Forward;
    const bool passes_on = slot.sort != Slot::Sort::WeightGradient;
    const Count here = slot.chunk * plan_.pp + stage_;
    const Count direction = forward ? 1 : -1;
    const auto exists = [&](Count chunk) { return passes_on && chunk >= 0 && chunk < plan_.pp * plan_.vp; };
    const auto peer = [&](Count chunk) { return static_cast<int>(plan_.rank(chunk % plan_.pp, place_)); };
    const auto tag = [&](Count chunk) {
      return static_cast<int>((slot.micro_batch * plan_.pp * plan_.vp + chunk) * 2 + (forward ? 0 : 1));
    };
    if (exists(here - direction))
      last_ = trace_.receive(rank_, peer(here - direction), layer.work.boundary, tag(here), {last_});

    const Count layers = chunk_layers(plan_, stage_, stages_[stage_].layers, slot.chunk);
    const Time time = slot_compute(plan_, estimator_.layer(estimator_.placement().sort_of(rank_)), stage_,
                                   stages_[stage_].layers, slot);
    const Count pieces = passes_on ? std::max<Count>(1, layers) : 1;
    for (Count i = 0; i < pieces; ++i) {
      const int early = last_;
      last_ = trace_.compute(rank_,
                             forward     ? "forward"
                             : passes_on ? "backward"
                                         : "weight gradient",
                             time / real(pieces), {}, {}, {last_});
      if (passes_on && layers > 0) exchanges(forward ? layer.forward : layer.backward, 1, early);
    }
    if (exists(here + direction))
      trace_.send(rank_, peer(here + direction), layer.work.boundary, tag(here + direction), {last_});
  }

  Estimator& estimator_;
  const Plan& plan_;
  TraceBuilder trace_;
  std::vector<StageRun> stages_;
  Count stage_ = 0;
  Count place_ = 0;
  int rank_ = 0;
  int last_ = -1;
  int beside_ = -1;  ///< the latest collective: a rank issues them in one order
};

}  // namespace

std::shared_ptr<const Trace> trace_step(Estimator& estimator, const Plan& plan) {
  return StepTracer(estimator, plan).trace();
}

}  // namespace xhs::runtime
