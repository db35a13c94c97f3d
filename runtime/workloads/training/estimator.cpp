#include "runtime/workloads/training/estimator.h"

#include <algorithm>
#include <utility>

#include "runtime/cost/operation.h"

namespace xhs::runtime {

using passes::Stack;

Phase boundary_phase(const Traffic& traffic, Bytes bytes, const Calibration& calibration) {
  return {&traffic, bytes, calibration.collective_overhead + traffic.step_time(calibration)};
}

Estimator::Estimator(const Job& job, Placement& placement, std::vector<OffloadTier> tiers)
    : job_(job),
      placement_(placement),
      tiers_(std::move(tiers)),
      links_(placement.calibration()),
      blocks_(job, placement.kinds()),
      cutter_(job, placement, blocks_),
      inner_(placement.kinds().size() * job.stack.blocks()) {
  for (double* efficiency : {&links_.scale_up_efficiency, &links_.host_efficiency, &links_.network_efficiency})
    *efficiency = std::min(1.0, *efficiency * job.software.collective_speed);
  if (job.switches.offload_activations) {
    const std::optional<MemoryTier>& tier = placement.activation_tier();
    if (!tier) fail(Code::Plan, {}, "the system has no CPU with memory to offload activations to");
    activation_tier_ = *tier;
  }
  FlopRate peak;
  for (const Device* kind : placement.kinds())
    peak = std::max({peak, kind->peak(job.precision), kind->peak(wide_type(*kind, job.precision))});
  const passes::Lowering sequence{.tokens = {.prompts = {1, real(job.sequence)}}};
  for (int block = Stack::kFirstLayer; block < job.stack.blocks(); ++block) {
    const Flops trained = job.share_of_flops() * ops::trained_flops_of(job.stack.lower(block, sequence));
    sequence_at_peak_ += trained / peak * ratio(job.stack.count(block), job.stack.layers());
  }
}

void Estimator::prepare_layers(const Plan& plan) {
  if (blocks_.prepare_layers(plan)) blocks_ready_ = false;
}

void Estimator::prepare_blocks(const Plan& plan) {
  prepare_layers(plan);
  if (std::exchange(blocks_ready_, true)) return;
  blocks_.complete();
  cutter_.take_up_costs();
  boundary_ = passes::boundary_send(blocks_.block(Stack::kFirstLayer), plan.tp);
  fitted_plan_.reset();
  inner_key_.reset();
  hop_key_.reset();
}

Time Estimator::least_at_peak(const Plan& plan) const {
  return sequence_at_peak_ * ratio(plan.micro_batch, plan.tp * plan.cp);
}

Time Estimator::least_with_any_experts(const Plan& plan) { return blocks_.least_with_any_experts(plan); }

Time Estimator::least_layer_time(const Plan& plan) {
  prepare_layers(plan);
  return blocks_.least_mean([&](int kind, int block) { return blocks_.work(kind, block).kernels(); });
}

Time Estimator::least_layer_and_exchanges(const Plan& plan) {
  prepare_blocks(plan);
  time_blocks(plan, false);
  return blocks_.least_mean([&](int kind, int block) { return timed(kind, block).total(); });
}

/// Some stage has its share of the work, and some stage its share of the dearer layers: of those down to any price.
Time Estimator::least_under_any_cut(const Plan& plan) {
  prepare_blocks(plan);
  time_blocks(plan, false);
  const Stack& stack = job_.stack;
  llvm::SmallVector<std::pair<Time, Count>> layers;
  Time sum;
  for (int block = 0; block < stack.blocks(); ++block) {
    Time least = timed(0, block).total();
    for (int kind = 1; kind < count_of(placement_.kinds()); ++kind) least = std::min(least, timed(kind, block).total());
    sum += real(stack.count(block)) * least;
    if (block >= Stack::kFirstLayer) layers.emplace_back(least, stack.count(block));
  }
  std::ranges::sort(layers, std::greater<>());
  Time slowest = sum / real(plan.pp);
  Count dearer = 0;
  for (const auto& [time, count] : layers) {
    dearer += count;
    slowest = std::max(slowest, time * real(ceil_div(dearer, plan.pp)));
  }
  const Time bubble = plan.defers() ? Time{} : (sum - slowest) / real(plan.vp);
  if (plan.schedule == Schedule::DualPipe) slowest = sum / real(plan.pp);  // a device has two stages to even out
  return real(job_.micro_batches(plan)) * slowest + bubble;
}

SiteCopies Estimator::separate_sites(const Plan& plan) {
  if (job_.sync_every == 1 || !placement_.several_sites()) return {};
  // The smallest site holds its copy on the fewest devices.
  const auto sites_along = [&](Axis axis) {
    return ratio(stride_and_size(plan, axis).second, placement_.fewest_in_a_site(plan, axis));
  };
  return {sites_along(Axis::Data), job_.model.experts > 0 ? sites_along(Axis::ExpertData) : 1};
}

void Estimator::find_fit(const Plan& plan, const Stages& stages) {
  const StageMemory stage_memory(job_, plan, blocks_.sizes(), separate_sites(plan));
  fit_.fullness = 0;
  Bytes peak;
  double summed_fullness = 0;
  const auto weigh = [&](const TrainingMemory& memory, Count stage, Count stages_alike, Bytes capacity) {
    const Bytes total = memory.total();
    const double fullness = total / capacity;
    peak = std::max(peak, total);
    summed_fullness += real(stages_alike) * fullness;
    if (fullness > fit_.fullness) fit_ = {memory, stage, capacity, fullness};
    const auto weigh_tier = [&](Bytes held, Bytes room) {
      if (held / room > fit_.fullness) fit_ = {memory, stage, room, held / room, true};
    };
    const bool shares_hosts = plan.offload >= 0 && tiers_[plan.offload].name.host;
    if (plan.offload >= 0) weigh_tier(memory.offloaded, tiers_[plan.offload].capacity);
    if (job_.switches.offload_activations)
      weigh_tier(memory.offloaded_activations + (shares_hosts ? memory.offloaded : Bytes{}), activation_tier_.capacity);
  };
  if (plan.schedule != Schedule::DualPipe) {
    for (const StageRun& run : stages.runs)
      weigh(stage_memory.of(run.first, run.blocks), run.first, run.count, run.capacity);
  } else {
    const auto of = [&](Count stage) { return stage_memory.of(stage, stages.of(stage).blocks); };
    for (Count stage = 0; stage < plan.pp; ++stage)
      weigh(stage_memory.of_both(of(stage), of(plan.pp - 1 - stage)), stage, 1, stages.of(stage).capacity);
  }
  fit_.peak = peak;
  fit_.mean_fullness = summed_fullness / real(plan.pp);
}

/// Unequal layers that do not fit as their cost cuts them are cut again by their size, if the mean stage has room:
/// first so as to keep the job's margin, and then without it.
void Estimator::prepare_stages(const Plan& plan) {
  prepare_blocks(plan);
  if (fitted_plan_ == plan) return;
  fitted_plan_ = plan;
  stages_ = &cutter_.by_cost(plan);
  find_fit(plan, *stages_);
  if (job_.stack.uniform() || plan.vp > 1 || plan.schedule == Schedule::DualPipe) return;
  for (const double fullest : {1 - job_.margin, 1.0}) {
    if (fit_.fullness <= fullest) return;
    if (fit_.mean_fullness > fullest || fit_.tier_full) continue;
    const StageMemory stage_memory(job_, plan, blocks_.sizes(), separate_sites(plan));
    const auto holds = [&](Count stage, const passes::Mix& blocks) {
      const TrainingMemory memory = stage_memory.of(stage, blocks);
      return memory.total() / stages_->of(stage).capacity <= fullest;
    };
    if (std::optional<Stages> recut = cutter_.by_size(*stages_, holds)) {
      recut_ = std::move(*recut);
      stages_ = &recut_;
      find_fit(plan, recut_);
      return;
    }
  }
}

const Fit& Estimator::fit(const Plan& plan) {
  prepare_stages(plan);
  return fit_;
}

StageRun Estimator::holdings(const Plan& plan, Count stage) const {
  StageRun held = stages_->of(stage);
  if (plan.schedule != Schedule::DualPipe) return held;
  const passes::Mix& mirrored = stages_->of(plan.pp - 1 - stage).blocks;
  for (int block = 0; block < count_of(mirrored); ++block) held.blocks[block] += mirrored[block];
  return held;
}

double Estimator::updated_weights(const Plan& plan, const StageRun& stage) {
  const ops::Weights held = stage_weights(plan, blocks_.sizes(), stage.blocks);
  if (plan.zero == 0) return held.total();
  return shard_of(held, zero_shares(plan, separate_sites(plan))) / (plan.schedule == Schedule::DualPipe ? 2 : 1);
}

StageEnd Estimator::stage_end(const Plan& plan, const StageRun& stage, bool with_network) {
  const double updated = updated_weights(plan, stage);
  StageEnd end;
  end.optimizer =
      job_.software.step_overhead + op_time(*placement_.kinds()[stage.kind], optimizer_kernel(job_, updated));
  if (plan.offload >= 0) end.optimizer += tiers_[plan.offload].time_per_weight * updated;
  if (!with_network) return end;
  const double passes = ratio(chunks_beside_replica_traffic(plan, job_.micro_batches(plan)), plan.vp);
  for (int block = Stack::kFirstLayer; block < job_.stack.blocks(); ++block) {
    end.gather.idle_window += passes * real(stage.blocks[block]) * timed(stage.kind, block).forward.idle_window;
    end.reduce.idle_window += passes * real(stage.blocks[block]) * timed(stage.kind, block).backward.idle_window;
  }
  const passes::ReplicaTraffic traffic =
      passes::traffic_of_each_step(stage_weights(plan, blocks_.sizes(), stage.blocks), zero_of(job_, plan));
  add_replica_traffic(end.reduce, plan, traffic.backward);
  add_replica_traffic(end.gather, plan, traffic.forward);
  return end;
}

Time Estimator::end_time(const Plan& plan, const StageRun& stage, bool with_network, KnownEnd& known) {
  EndKey key{
      {plan.dp, plan.pp, plan.zero, plan.order, plan.shard_group}, plan.offload, stage.blocks, stage.kind, plan.vp};
  if (known.key != key) known = {std::move(key), stage_end(plan, stage, with_network).total()};
  return known.time;
}

Time Estimator::hop_time(const Plan& plan) {
  const ReplicasKey key{.dp = plan.dp, .pp = plan.pp, .order = plan.order};
  if (hop_key_ == key) return hop_;
  hop_key_ = key;
  const Phase hop = boundary_phase(placement_.sample_boundary(plan), boundary_.size, links_);
  return hop_ = hop.delay + hop.traffic->transfer_time(hop.bytes, links_);
}

Estimator::Spent Estimator::spent(const Plan& plan) {
  prepare_stages(plan);
  time_blocks(plan, true);
  const double m = real(job_.micro_batches(plan));
  const auto computing = [&](const StageRun& run) {
    return m * sum_over(run.blocks, [&](int block) {
             return timed(run.kind, block).forward.compute + timed(run.kind, block).backward.compute;
           });
  };
  const StageRun& busiest = *std::ranges::max_element(stages_->runs, {}, computing);
  const Time in_passes =
      m * sum_over(busiest.blocks, [&](int block) {
        return timed(busiest.kind, block).forward.exposed + timed(busiest.kind, block).backward.exposed;
      });
  const StageEnd end = stage_end(plan, busiest);
  const double sends = 2 * real(plan.vp) - (busiest.first == 0 || busiest.first == plan.pp - 1 ? 1 : 0);
  const Time sending = plan.pp > 1 ? m * sends * (1 - job_.software.pp_overlap) * hop_time(plan) : Time{};
  const Time at_full_power = m * sum_over(busiest.blocks, [&](int block) {
                               const BlockWork& work = blocks_.work(busiest.kind, block);
                               const Time streaming = work.forward.streaming + work.backward.streaming;
                               return work.forward.compute + work.backward.compute - (1 - kStreamingShare) * streaming;
                             });
  const Time all = computing(busiest) + end.optimizer;
  const Time updating = end.optimizer - job_.software.step_overhead;
  return {all, in_passes + end.gather.exposed + end.reduce.exposed + sending,
          (at_full_power + kStreamingShare * updating) / all};
}

Time Estimator::forward_pass(const Plan& plan) {
  const Time passes = step_time(plan) - stage_end(plan, stages_->runs.front()).total();
  Time forward;
  Time both;
  for (const StageRun& run : stages_->runs) {
    forward +=
        real(run.count) * sum_over(run.blocks, [&](int block) { return timed(run.kind, block).forward.total(); });
    both += real(run.count) * sum_over(run.blocks, [&](int block) { return timed(run.kind, block).total(); });
  }
  return passes * (forward / both);
}

/// A device runs half of the micro-batches through each of its two stages (DeepSeek-V3, 2024). Each pass
/// sends as soon as it ends, so the bubble is that of a zero-bubble pipeline of pp / 2 stages.
Time Estimator::dual_pipe_time(const Plan& plan, bool with_network) {
  Time slowest;
  Time idle_in_a_round;
  for (Count stage = 0; stage < plan.pp; ++stage) {
    const StageRun held = holdings(plan, stage);
    const auto mean = [&](auto of) { return sum_over(held.blocks, of) / 2; };
    const Time both = mean([&](int block) { return timed(held.kind, block).total(); });
    if (both <= slowest) continue;
    slowest = both;
    idle_in_a_round = both - 2 * mean([&](int block) { return blocks_.work(held.kind, block).weight_gradient; });
  }
  const Time hop = with_network ? hop_time(plan) : Time{};
  const Time pace = std::max(slowest + 2 * (1 - job_.software.pp_overlap) * hop, hop);
  const Time bubble = (real(plan.pp) / 2 - 1) * (std::max(Time{}, idle_in_a_round) + 2 * hop);
  return real(job_.micro_batches(plan)) * pace + bubble + stage_end(plan, holdings(plan, 0), with_network).total();
}

Time Estimator::step_time(const Plan& plan, bool with_network) {
  prepare_stages(plan);
  time_blocks(plan, with_network);
  if (plan.schedule == Schedule::DualPipe) return dual_pipe_time(plan, with_network);
  const double m = real(job_.micro_batches(plan));
  const double stages = real(plan.pp);
  const double vp = real(plan.vp);

  Time slowest;
  Time sum;
  const StageRun* slowest_stage = nullptr;
  for (const StageRun& run : stages_->runs) {
    const auto total = [&](int block) { return timed(run.kind, block).total(); };
    // Stages wait for each other chunk by chunk, so a short chunk takes as long as a full one.
    const Time time = std::max(sum_over(run.blocks, total), vp * sum_over(run.largest_chunk, total));
    if (slowest_stage == nullptr || time > slowest) slowest_stage = &run;
    slowest = std::max(slowest, time);
    sum += real(run.count) * time;
  }

  // The first stage finishes last, so its exchange of gradients ends the step. Where layers are unequal, a later stage
  // may have far more to exchange, though it starts sooner by the backward passes of the stages before it.
  Time end = end_time(plan, stages_->runs.front(), with_network, ends_[with_network ? 1 : 0][0]);
  if (!job_.stack.uniform() && plan.pp > 1) {
    const StageRun& heaviest = *std::ranges::max_element(stages_->runs, {}, [&](const StageRun& run) {
      return stage_weights(plan, blocks_.sizes(), run.blocks).total();
    });
    constexpr double kBackwardShare = 2.0 / 3;
    const Time head_start = real(heaviest.first) * kBackwardShare * sum / (stages * vp);
    end = std::max(end, end_time(plan, heaviest, with_network, ends_[with_network ? 1 : 0][1]) - head_start);
  }

  // One micro-batch goes through every stage, and the others follow at the pace of the slowest (Narayanan et al.,
  // 2021).
  Time bubble = (sum - slowest) / vp;
  if (plan.schedule == Schedule::ZeroBubble) {  // ZB-H1 of Qi et al. (2024)
    const Time deferred = sum_over(slowest_stage->blocks,
                                   [&](int block) { return blocks_.work(slowest_stage->kind, block).weight_gradient; });
    bubble = std::max(Time{}, bubble - (m >= stages ? 2 : 1) * (stages - 1) * deferred);
  }
  const Time hop = with_network && plan.pp > 1 ? hop_time(plan) : Time{};
  // Plain 1F1B has no slack, so sends lengthen its pace even where nobody waits to send.
  const double waited = 1 - job_.software.pp_overlap;
  const double sends = plan.schedule == Schedule::OneFOneB ? std::max(waited, 1 - 1 / stages) : waited * vp;
  const Time pace = std::max(slowest + 2 * sends * hop, vp * hop);
  // While an interleaved pipeline fills and drains, a round of micro-batches waits for its first to come round the
  // stages before it enters the next chunk. The pace has only the part of those sends that the sender waits for.
  const double laps = vp - 1;
  const double hops_to_fill = stages - 1 + laps * stages * (1 - waited);
  const Time pipelined = slowest + (m - 1) * pace + bubble + 2 * hops_to_fill * hop;
  const Time chained = plan.vp > 1 ? sum + 2 * (stages * vp - 1) * hop + (m - 1) * slowest / vp : Time{};
  return std::max(pipelined, chained) + end;
}

}  // namespace xhs::runtime
