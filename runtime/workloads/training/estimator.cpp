#include "runtime/workloads/training/estimator.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace xhs::runtime {
namespace {

/// Adam reads and writes its state, reads the gradient twice (once to clip it), clears it, and writes the weight.
double update_traffic(const Job& job) {
  return 2 * job.software.optimizer_bytes + 3 * job.software.gradient_bytes + job.width();
}

/// The places that `draws` even draws among `places` hit, for each draw.
double distinct_share(double places, double draws) { return places * (1 - std::pow(1 - 1 / places, draws)) / draws; }

/// The host launches kernels ahead of the device, so it shows only where it is about as slow.
Time with_host(Time device, Time host) {
  const double squared = (host / device) * (host / device);
  return device * std::sqrt(std::sqrt(1 + squared * squared));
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
      plain_(placement.sorts().size()),
      inner_(plain_.size()),
      timed_(inner_.size()) {
  for (double* efficiency : {&links_.scale_up_efficiency, &links_.host_efficiency, &links_.network_efficiency})
    *efficiency = std::min(1.0, *efficiency * job.software.collective_speed);
}

void Estimator::prepare_layer(const Plan& plan) {
  const Hash shape =
      mix(mix(mix(plan.tp, plan.cp), mix(plan.ep, plan.etp)), 2 * plan.micro_batch + (plan.sequence_parallel ? 1 : 0));
  const Hash key = mix(shape, static_cast<Hash>(plan.recompute));
  if (std::exchange(layer_key_, key) == key) return;
  const bool known = std::exchange(shape_key_, shape) == shape;
  for (std::size_t sort = 0; sort < inner_.size(); ++sort) {
    if (!known) plain_[sort] = layer_work(job_, plan, *placement_.sorts()[sort], gemms_);
    add_recompute(inner_[sort].work = plain_[sort], plan.recompute);
  }
  if (plan.ep == kAnyExperts) return;
  weights_ = layer_weights(job_.model, plan);
  stored_ = stored_activations(job_, plan);
}

Time Estimator::least_layer_time(const Plan& plan) {
  prepare_layer(plan);
  const auto kernels = [&](const TimedLayer& layer) {
    return launched(layer.work.forward, plan, true) + launched(layer.work.backward, plan, false);
  };
  return kernels(*std::ranges::min_element(inner_, {}, kernels));
}

Time Estimator::least_layer_and_exchanges(const Plan& plan) {
  prepare_layer(plan);
  time_layers(plan, false);
  const auto total = [](const TimedLayer& layer) { return layer.forward.total() + layer.backward.total(); };
  return total(*std::ranges::min_element(timed_, {}, total));
}

Time Estimator::launched(const Pass& work, const Plan& plan, bool forward) const {
  const double launches = forward ? 1 : plan.recompute == Recompute::Full ? 2.5 : 1.5;
  const Time each = job_.software.layer_overhead +
                    job_.software.routing_overhead * ratio(job_.model.expert_layers(), job_.model.layers);
  return with_host(work.compute, launches * each);
}

void Estimator::prepare_stages(const Plan& plan) {
  prepare_layer(plan);
  const bool mixed = placement_.sorts().size() > 1;
  const Hash key = mix(plan.pp, mixed ? mix(mix(layer_key_, plan.dp), static_cast<Hash>(plan.order)) : 0);
  if (std::exchange(stages_key_, key) == key) return;
  stages_.clear();
  if (mixed) return balance_mixed_stages(plan);
  // Layers that do not divide go to the stages before the last, which has the head, and from the end, where fewer
  // micro-batches are in flight.
  const Count base = job_.model.layers / plan.pp;
  const Count heavy = plan.pp - 1 - job_.model.layers % plan.pp;
  const Count cuts[] = {0, std::min<Count>(1, plan.pp - 1), std::max(heavy, std::min<Count>(1, plan.pp - 1)),
                        plan.pp - 1, plan.pp};
  for (int i = 0; i < 4; ++i) {
    if (cuts[i] < cuts[i + 1])
      stages_.push_back({cuts[i], cuts[i + 1] - cuts[i], base + (cuts[i] >= heavy && i < 3 ? 1 : 0), 0,
                         placement_.sorts()[0]->capacity});
  }
}

/// A stage waits for its slowest device, and each further layer goes to the stage that it leaves fastest.
void Estimator::balance_mixed_stages(const Plan& plan) {
  const Count least = plan.pp <= job_.model.layers ? 1 : 0;
  const auto each = [&](int sort) { return inner_[sort].work.forward.compute + inner_[sort].work.backward.compute; };
  for (Count stage = 0; stage < plan.pp; ++stage) {
    std::uint64_t sorts = 0;
    const Count stretch = plan.order == Order::PipelineOutermost ? plan.stage_width() : plan.replica_width();
    for (Count place = 0; place < plan.stage_width(); place += stretch)
      sorts |= placement_.sorts_among(plan.rank(stage, place), stretch);
    StageRun run{stage, 1, least, std::countr_zero(sorts), placement_.sorts()[std::countr_zero(sorts)]->capacity};
    for (; sorts != 0; sorts &= sorts - 1) {
      const int sort = std::countr_zero(sorts);
      if (each(sort) > each(run.sort)) run.sort = sort;
      run.capacity = std::min(run.capacity, placement_.sorts()[sort]->capacity);
    }
    stages_.push_back(run);
  }
  const auto with_one_more = [&](const StageRun& run) {
    return real(run.layers + 1) * each(run.sort) + (run.first == plan.pp - 1 ? 3 * inner_[run.sort].work.head : Time{});
  };
  for (Count left = job_.model.layers - least * plan.pp; left > 0; --left)
    ++std::ranges::min_element(stages_.rbegin(), stages_.rend(), {}, with_one_more)->layers;
}

double Estimator::separate_sites(const Plan& plan) {
  if (job_.sync_every == 1 || !placement_.several_sites()) return 1;
  return ratio(plan.cp * plan.dp, placement_.sample(plan, Axis::SiteData).communicator.size());
}

Fit Estimator::fit(const Plan& plan) {
  prepare_stages(plan);
  Fit fit;
  for (const StageRun& run : stages_) {
    const Memory memory = stage_memory(job_, plan, weights_, stored_, run.first, run.layers, separate_sites(plan));
    const Bytes total = memory.total();
    const Bytes peak = std::max(fit.peak, total);
    if (total / run.capacity > fit.fullness) fit = {memory, run.first, run.capacity, total / run.capacity};
    if (plan.offload >= 0 && memory.offloaded / tiers_[plan.offload].capacity > fit.fullness) {
      fit = {memory, run.first, tiers_[plan.offload].capacity, memory.offloaded / tiers_[plan.offload].capacity, true};
    }
    fit.peak = peak;
  }
  return fit;
}

void Estimator::add(TimedPass& pass, Exchange exchange, const Plan& plan, Time window) {
  if (exchange.bytes.value == 0 || stride_and_size(plan, exchange.axis).second == 1) return;
  const auto [communicator, repeats] = placement_.sample(plan, exchange.axis);
  if (exchange.axis == Axis::Expert && job_.software.merges_copies) {
    const double domains = ratio(communicator.size(), communicator.in_domain());
    exchange.bytes =
        exchange.bytes * distinct_share(domains > 1 ? domains : real(communicator.size()), real(job_.model.top_k));
  }
  const Time time = exchange.count *
                    communicator.price(exchange.op, exchange.bytes, links_, Algorithm::Fastest, nullptr, repeats).time;
  const Time hidden = std::min({time * exchange.overlap, window, pass.idle_window});
  exchange.hidden = time.value > 0 ? hidden / time : 0;
  pass.idle_window -= hidden;
  pass.compute += hidden * job_.software.overlap_cost;
  pass.exposed += time - hidden;
  pass.exchanges.push_back(exchange);
}

void Estimator::add_data(TimedPass& pass, const Plan& plan, Collective op, const LayerWeights& weights,
                         double bytes_each) {
  const double overlap = job_.software.dp_overlap;
  const Bytes dense{weights.dense * bytes_each};
  // With `sync_every`, a step stays within each site, and only one in so many crosses them all.
  const double crossing = placement_.several_sites() ? 1 / real(job_.sync_every) : 1;
  if (crossing < 1) add(pass, {Axis::SiteData, op, dense, 1 - crossing, overlap}, plan, pass.idle_window);
  add(pass, {Axis::Data, op, dense, crossing, overlap}, plan, pass.idle_window);
  add(pass, {Axis::ExpertData, op, Bytes{weights.expert * bytes_each}, 1, overlap}, plan, pass.idle_window);
}

void Estimator::time_layers(const Plan& plan, bool with_network) {
  // Groups inside a replica lie alike whatever dp and pp are, once the plan is as large as the sample.
  const bool spans_replicas = plan.replica_width() % (plan.ep * plan.etp) != 0 && plan.order == Order::DataOutermost;
  const Hash inner =
      mix(mix(layer_key_, std::min(plan.devices(), placement_.sample_reach(plan))), spans_replicas ? plan.pp : 0);
  if (std::exchange(inner_key_, inner) != inner) {
    for (TimedLayer& layer : inner_) {
      for (const bool forward : {true, false}) {
        const Pass& work = forward ? layer.work.forward : layer.work.backward;
        TimedPass& pass = forward ? layer.forward : layer.backward;
        pass = {launched(work, plan, forward), {}, work.compute};
        pass.host = pass.compute - work.compute;
        for (const Exchange& exchange : work.exchanges)
          add(pass, exchange, plan, exchange.axis == Axis::Context ? work.attention : work.compute);
      }
    }
  }
  const bool sharded = with_network && plan.zero >= 2;
  const Hash key = mix(inner, sharded ? mix(mix(plan.dp, plan.pp), 2 * plan.zero + static_cast<Count>(plan.order)) : 0);
  if (std::exchange(timed_key_, key) == key) return;
  timed_ = inner_;
  if (!sharded) return;
  // ZeRO 2 scatters each layer's gradients as they are made, and ZeRO 3 also gathers its weights for each pass.
  const double tables =
      (job_.model.tied_embeddings ? 1 : 2) * job_.model.embedding_weights() / real(plan.tp * job_.model.layers);
  const LayerWeights each{weights_.dense + tables, weights_.expert};
  for (TimedLayer& layer : timed_) {
    for (TimedPass* pass : {&layer.forward, &layer.backward}) {
      if (plan.zero == 3) add_data(*pass, plan, Collective::AllGather, each, job_.width());
    }
    add_data(layer.backward, plan, Collective::ReduceScatter, each, job_.software.reduce_bytes);
  }
}

StageEnd Estimator::stage_end(const Plan& plan, Count stage, Count layers, int sort, bool with_network) {
  const LayerWeights held = stage_weights(job_, plan, weights_, stage, layers);
  const double updated = plan.zero == 0 ? held.dense + held.expert : shard_of(plan, held, separate_sites(plan));
  StageEnd end;
  end.optimizer =
      job_.software.step_overhead + traffic_time(*placement_.sorts()[sort], Bytes{updated * update_traffic(job_)});
  if (plan.offload >= 0) end.optimizer += tiers_[plan.offload].time_per_weight * updated;
  if (!with_network) return end;
  end.gather.idle_window = real(layers) * timed_[sort].forward.idle_window;
  end.reduce.idle_window = real(layers) * timed_[sort].backward.idle_window;
  if (plan.zero <= 1)
    add_data(end.reduce, plan, plan.zero == 0 ? Collective::AllReduce : Collective::ReduceScatter, held,
             job_.software.reduce_bytes);
  if (plan.zero == 1 || plan.zero == 2) add_data(end.gather, plan, Collective::AllGather, held, job_.width());
  return end;
}

Time Estimator::step_time(const Plan& plan, bool with_network) {
  prepare_stages(plan);
  time_layers(plan, with_network);
  const Hash key = mix(mix(mix(timed_key_, stages_key_), mix(plan.dp, plan.zero)),
                       4 * (plan.offload + 1) + 2 * static_cast<int>(plan.order) + (with_network ? 1 : 0));
  if (std::exchange(end_key_, key) != key) {
    // The first stage finishes last, so its exchange of gradients ends the step.
    end_ = stage_end(plan, 0, stages_[0].layers, stages_[0].sort, with_network).total();
    hop_ = {};
    if (with_network && plan.pp > 1) {
      const Phase hop = boundary_phase(placement_.sample_boundary(plan), timed_[0].work.boundary, links_);
      hop_ = hop.delay + hop.traffic->transfer_time(hop.bytes, links_);
    }
  }

  Time slowest;
  Time sum;
  Time deferred;
  for (const StageRun& run : stages_) {
    const TimedLayer& layer = timed_[run.sort];
    const Time each = layer.forward.total() + layer.backward.total();
    Time time = real(run.layers) * each;
    if (run.first == 0) time += 2 * layer.work.embedding;
    if (run.first == plan.pp - 1) time += 3 * layer.work.head;
    // Stages wait for each other chunk by chunk, so a short chunk takes as long as a full one.
    time = std::max(time, real(ceil_div(run.layers, plan.vp) * plan.vp) * each);
    if (time > slowest) deferred = real(run.layers) * layer.work.weight_gradient;
    slowest = std::max(slowest, time);
    sum += real(run.count) * time;
  }

  // One micro-batch goes through every stage, and the others follow at the pace of the slowest (Narayanan et al.,
  // 2021).
  const double m = real(plan.micro_batches(job_));
  const double stages = real(plan.pp);
  const double vp = real(plan.vp);
  Time bubble = (sum - slowest) / vp;
  if (plan.schedule == Schedule::ZeroBubble)
    bubble = std::max(Time{}, bubble - (m >= stages ? 2 : 1) * (stages - 1) * deferred);  // ZB-H1 of Qi et al. (2024)
  // Plain 1F1B has no slack, so sends lengthen its pace even where nobody waits to send.
  const double waited = 1 - job_.software.pp_overlap;
  const double sends = plan.schedule == Schedule::OneFOneB ? std::max(waited, 1 - 1 / stages) : waited * vp;
  const Time pace = std::max(slowest + 2 * sends * hop_, vp * hop_);
  const Time pipelined = slowest + (m - 1) * pace + bubble + 2 * (stages - 1) * hop_;
  const Time chained = plan.vp > 1 ? sum + 2 * (stages * vp - 1) * hop_ + (m - 1) * slowest / vp : Time{};
  return std::max(pipelined, chained) + end_;
}

}  // namespace xhs::runtime
