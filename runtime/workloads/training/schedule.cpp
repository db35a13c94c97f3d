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
        forwards.push_back({Slot::Sort::Forward, chunk, static_cast<int>(i)});
    }
  }
  const Count total = count_of(forwards);
  const Count later_stages = plan.pp - stage - 1;
  const Count warm_up = std::min(total, plan.schedule == Schedule::GPipe ? total
                                        : plan.vp == 1                   ? later_stages
                                                       : 2 * later_stages + (plan.vp - 1) * first_round);
  const bool deferring = plan.schedule == Schedule::ZeroBubble;

  std::vector<Slot> slots(forwards.begin(), forwards.begin() + warm_up);
  for (Count i = 0; i < total + (deferring ? stage : 0); ++i) {
    if (warm_up + i < total) slots.push_back(forwards[warm_up + i]);
    if (i < total)
      slots.push_back(
          {Slot::Sort::Backward, static_cast<int>(plan.vp) - 1 - forwards[i].chunk, forwards[i].micro_batch});
    if (deferring && i >= stage) slots.push_back({Slot::Sort::WeightGradient, 0, static_cast<int>(i - stage)});
  }
  return slots;
}

Count chunk_layers(const Plan& plan, Count stage, Count layers, Count chunk) {
  // The chunks with the embedding and with the head are the last to get a layer that does not divide.
  const Count turn = stage == 0 ? plan.vp - 1 - chunk : chunk;
  return layers / plan.vp + (turn < layers % plan.vp ? 1 : 0);
}

std::vector<StageRun> each_stage(std::span<const StageRun> runs) {
  std::vector<StageRun> stages;
  for (const StageRun& run : runs) stages.insert(stages.end(), run.count, run);
  return stages;
}

Time slot_compute(const Plan& plan, const TimedLayer& layer, Count stage, Count layers, const Slot& slot) {
  const double count = real(chunk_layers(plan, stage, layers, slot.chunk));
  const Time deferred = plan.schedule == Schedule::ZeroBubble ? count * layer.work.weight_gradient : Time{};
  if (slot.sort == Slot::Sort::WeightGradient) return deferred;
  const bool forward = slot.sort == Slot::Sort::Forward;
  Time time = forward ? count * layer.forward.compute : count * layer.backward.compute - deferred;
  if (stage == 0 && slot.chunk == 0) time += layer.work.embedding;
  if (stage == plan.pp - 1 && slot.chunk == plan.vp - 1) time += (forward ? 1 : 2) * layer.work.head;
  return time;
}

}  // namespace xhs::runtime
