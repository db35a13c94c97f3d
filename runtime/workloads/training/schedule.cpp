#include "runtime/workloads/training/schedule.h"

#include <algorithm>

namespace xhs::runtime {

std::vector<Slot> stage_schedule(const Plan& plan, Count micro_batches, Count stage) {
  // Micro-batches go through the chunks in rounds of pp; the first round takes what does not divide.
  const Count first_round = std::min(micro_batches, plan.pp + micro_batches % plan.pp);
  std::vector<Slot> forwards;
  for (Count first = 0, round = first_round; first < micro_batches; first += round, round = plan.pp) {
    for (int chunk = 0; chunk < plan.vp; ++chunk) {
      for (Count i = first; i < first + round; ++i)
        forwards.push_back({Slot::Kind::Forward, chunk, static_cast<int>(i)});
    }
  }
  const Count total = count_of(forwards);
  const Count later_stages = plan.pp - stage - 1;
  Count warm_up = plan.vp == 1 ? later_stages : 2 * later_stages + (plan.vp - 1) * first_round;
  if (plan.schedule == Schedule::GPipe || warm_up > total) warm_up = total;
  const bool deferring = plan.schedule == Schedule::ZeroBubble;

  std::vector<Slot> slots(forwards.begin(), forwards.begin() + warm_up);
  for (Count i = 0; i < total + (deferring ? stage : 0); ++i) {
    if (warm_up + i < total) slots.push_back(forwards[warm_up + i]);
    if (i < total)
      slots.push_back(
          {Slot::Kind::Backward, static_cast<int>(plan.vp) - 1 - forwards[i].chunk, forwards[i].micro_batch});
    if (deferring && i >= stage) slots.push_back({Slot::Kind::WeightGradient, 0, static_cast<int>(i - stage)});
  }
  return slots;
}

Time slot_compute(const Estimator& estimator, const Plan& plan, int device_kind, int block, Slot::Kind slot) {
  const TimedBlock& timed = estimator.timed(device_kind, block);
  if (slot == Slot::Kind::Forward) return timed.forward.compute;
  const Time deferred =
      plan.schedule == Schedule::ZeroBubble ? estimator.blocks().work(device_kind, block).weight_gradient : Time{};
  return slot == Slot::Kind::Backward ? timed.backward.compute - deferred : deferred;
}

}  // namespace xhs::runtime
