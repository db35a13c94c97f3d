#include "runtime/workloads/training/estimator.h"

#include <algorithm>
#include <utility>

#include "runtime/cost/operation.h"

namespace xhs::runtime {
namespace {

using passes::Stack;

/// The places that `draws` even draws among `places` hit, for each draw.
double distinct_share(double places, double draws) { return places * (1 - std::pow(1 - 1 / places, draws)) / draws; }

/// The places that a token's copies go to, for each copy. Its experts lie in a few of the groups, and each group in as
/// few places as hold it (DeepSeek-V3, 2024).
double share_of_copies_sent(const Model& model, double places) {
  const double groups = real(model.expert_groups);
  const double chosen = real(model.top_groups);
  if (chosen == groups) return distinct_share(places, real(model.top_k));
  const double missed = std::pow(1 - chosen / groups, std::max(1.0, groups / places));
  return distinct_share(std::max(1.0, places * (1 - missed)), real(model.top_k));
}

}  // namespace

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
  FlopRate peak;
  for (const Device* kind : placement.kinds())
    peak = std::max({peak, kind->peak(job.precision), kind->peak(wide_type(*kind, job.precision))});
  const passes::Lowering sequence{.tokens = {.prompts = {1, real(job.sequence)}}};
  for (int block = Stack::kFirstLayer; block < job.stack.blocks(); ++block) {
    const Flops trained = ops::trained_flops_of(job.stack.lower(block, sequence));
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
  const Time bubble = plan.schedule == Schedule::ZeroBubble ? Time{} : (sum - slowest) / real(plan.vp);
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
  for (const StageRun& run : stages.runs) {
    const TrainingMemory memory = stage_memory.of(run.first, run.blocks);
    const Bytes total = memory.total();
    const double fullness = total / run.capacity;
    peak = std::max(peak, total);
    summed_fullness += real(run.count) * fullness;
    if (fullness > fit_.fullness) fit_ = {memory, run.first, run.capacity, fullness};
    if (plan.offload < 0) continue;
    const Bytes tier = tiers_[plan.offload].capacity;
    if (memory.offloaded / tier > fit_.fullness) fit_ = {memory, run.first, tier, memory.offloaded / tier, true};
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
  if (job_.stack.uniform() || plan.vp > 1) return;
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

void Estimator::add(TimedPass& pass, Exchange exchange, const Plan& plan, Time window) {
  ops::Collective& collective = exchange.collective;
  const auto [communicator, repeats] = placement_.sample(plan, collective.axis);
  if (collective.axis == Axis::Expert && job_.software.merges_copies) {
    const double domains = ratio(communicator.size(), communicator.in_domain());
    const double destinations = domains > 1 ? domains : real(communicator.size());
    collective.size = collective.size * share_of_copies_sent(job_.model, destinations);
  }
  const Time time =
      exchange.count *
      communicator.price(collective.kind, collective.size, links_, Algorithm::Fastest, nullptr, repeats).time;
  const Time hidden = std::min({time * exchange.overlap, window, pass.idle_window});
  exchange.hidden = time.value > 0 ? hidden / time : 0;
  pass.idle_window -= hidden;
  pass.compute += hidden * job_.software.overlap_cost;
  pass.exposed += time - hidden;
  pass.exchanges.push_back(exchange);
}

void Estimator::add_replica_traffic(TimedPass& pass, const Plan& plan, std::span<const ops::Collective> collectives,
                                    double syncing) {
  const double overlap = job_.software.dp_overlap;
  for (const ops::Collective& collective : collectives) {
    // With `sync_every`, a step stays within each site, and only one in so many crosses them all.
    const bool apart = job_.sync_every > 1 && placement_.several_sites();
    const Axis in_site = collective.axis == Axis::Data ? Axis::SiteData : Axis::SiteExpertData;
    const double crossing = apart ? syncing / real(job_.sync_every) : 1;
    if (apart) add(pass, {{collective.kind, in_site, collective.size}, 1 - crossing, overlap}, plan, pass.idle_window);
    if (crossing > 0) add(pass, {collective, crossing, overlap}, plan, pass.idle_window);
  }
}

void Estimator::time_inner(const Plan& plan) {
  // Groups inside a replica lie alike whatever dp and pp are, once the plan is as large as the sample.
  const bool spans_replicas = plan.replica_width() % (plan.ep * plan.etp) != 0 && plan.order == Order::DataOutermost;
  const InnerKey key{std::min(plan.devices(), placement_.sample_reach(plan)), spans_replicas ? plan.pp : 0};
  if (inner_key_ == key) return;
  inner_key_ = key;
  sharded_key_.reset();
  for (auto& known : ends_) known[0].key = known[1].key = std::nullopt;
  const auto time = [&](const Pass& work, TimedPass& pass) {
    pass = {.compute = work.with_host(), .idle_window = work.compute};
    pass.host = pass.compute - work.compute;
    // Context-parallel traffic can hide only behind attention, so it has the first claim.
    for (const Exchange& exchange : work.exchanges) {
      if (exchange.collective.axis == Axis::Context) add(pass, exchange, plan, work.attention);
    }
    for (const Exchange& exchange : work.exchanges) {
      if (exchange.collective.axis != Axis::Context) add(pass, exchange, plan, work.compute);
    }
  };
  TimedBlock* next = inner_.data();
  for (int kind = 0; kind < count_of(placement_.kinds()); ++kind) {
    for (int block = 0; block < job_.stack.blocks(); ++block, ++next) {
      time(blocks_.work(kind, block).forward, next->forward);
      time(blocks_.work(kind, block).backward, next->backward);
    }
  }
}

void Estimator::time_blocks(const Plan& plan, bool with_network) {
  time_inner(plan);
  timed_ = with_network && plan.zero >= 2 ? &sharded_ : &inner_;
  const ReplicasKey key{plan.dp, plan.pp, plan.zero, plan.order};
  if (timed_ == &inner_ || sharded_key_ == key) return;
  sharded_key_ = key;
  sharded_ = inner_;
  const passes::Zero zero = zero_of(job_, plan);
  const Stack& stack = job_.stack;
  for (int kind = 0; kind < count_of(placement_.kinds()); ++kind) {
    const std::span<TimedBlock> blocks = std::span(sharded_).subspan(kind * blocks_.sizes().size(), stack.blocks());
    const auto add_zero = [&](int block) {
      const passes::ReplicaTraffic traffic = passes::traffic_of_each_pass(blocks_.sizes()[block].held(plan), zero);
      // Sites exchange their gradients and weights once, however many passes the step has.
      const double once = 1 / real(job_.micro_batches(plan));
      add_replica_traffic(blocks[block].forward, plan, traffic.forward, once);
      for (const ops::Collective& collective : traffic.backward)
        add_replica_traffic(blocks[block].backward, plan, {&collective, 1},
                            collective.kind == Collective::AllGather ? 0 : once);
    };
    Time spare_forward;
    Time spare_backward;
    for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block) {
      add_zero(block);
      spare_forward += real(stack.count(block)) * blocks[block].forward.idle_window;
      spare_backward += real(stack.count(block)) * blocks[block].backward.idle_window;
    }
    // The tables are fetched ahead, behind whatever the layers of their stage leave idle.
    const bool shares_a_stage = plan.pp == 1 && blocks_.sizes()[Stack::kHead].tied_weights == 0;
    const double share = shares_a_stage ? 0.5 : 1 / real(plan.pp);
    for (const int end : {Stack::kEmbedding, Stack::kHead}) {
      blocks[end].forward.idle_window += share * spare_forward;
      blocks[end].backward.idle_window += share * spare_backward;
      add_zero(end);
    }
  }
}

double Estimator::updated_weights(const Plan& plan, const StageRun& stage) {
  const ops::Weights held = stage_weights(plan, blocks_.sizes(), stage.blocks);
  return plan.zero == 0 ? held.total() : shard_of(held, zero_shares(plan, separate_sites(plan)));
}

StageEnd Estimator::stage_end(const Plan& plan, const StageRun& stage, bool with_network) {
  const double updated = updated_weights(plan, stage);
  StageEnd end;
  end.optimizer =
      job_.software.step_overhead + op_time(*placement_.kinds()[stage.kind], optimizer_kernel(job_, updated));
  if (plan.offload >= 0) end.optimizer += tiers_[plan.offload].time_per_weight * updated;
  if (!with_network) return end;
  for (int block = Stack::kFirstLayer; block < job_.stack.blocks(); ++block) {
    end.gather.idle_window += real(stage.blocks[block]) * timed(stage.kind, block).forward.idle_window;
    end.reduce.idle_window += real(stage.blocks[block]) * timed(stage.kind, block).backward.idle_window;
  }
  const passes::ReplicaTraffic traffic =
      passes::traffic_of_each_step(stage_weights(plan, blocks_.sizes(), stage.blocks), zero_of(job_, plan));
  add_replica_traffic(end.reduce, plan, traffic.backward);
  add_replica_traffic(end.gather, plan, traffic.forward);
  return end;
}

Time Estimator::end_time(const Plan& plan, const StageRun& stage, bool with_network, KnownEnd& known) {
  EndKey key{{plan.dp, plan.pp, plan.zero, plan.order}, plan.offload, stage.blocks, stage.kind};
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
  return {computing(busiest) + end.optimizer, in_passes + end.gather.exposed + end.reduce.exposed + sending};
}

Time Estimator::step_time(const Plan& plan, bool with_network) {
  prepare_stages(plan);
  time_blocks(plan, with_network);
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
  const Time pipelined = slowest + (m - 1) * pace + bubble + 2 * (stages - 1) * hop;
  const Time chained = plan.vp > 1 ? sum + 2 * (stages * vp - 1) * hop + (m - 1) * slowest / vp : Time{};
  return std::max(pipelined, chained) + end;
}

}  // namespace xhs::runtime
