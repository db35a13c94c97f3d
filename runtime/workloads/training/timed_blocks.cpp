// The estimator's prices of single blocks: their exchanges, what compute hides of those, and what the host adds.
#include <algorithm>

#include "runtime/cost/dispatch.h"
#include "runtime/workloads/training/estimator.h"

namespace xhs::runtime {
namespace {

using passes::Stack;

/// Moves the hidden dispatch that overdraws a forward pass's compute to the backward pass that it is paired with.
void lend_window(TimedPass& forward, TimedPass& backward) {
  for (Exchange& exchange : forward.exchanges) {
    if (forward.idle_window >= Time{}) break;
    if (exchange.collective.axis != Axis::Expert || exchange.hidden == 0) continue;
    const double hidden_runs = exchange.count * exchange.hidden;
    Exchange lent = exchange;
    lent.count = std::min(hidden_runs, (Time{} - forward.idle_window) / exchange.time);
    lent.hidden = 1;
    exchange.count -= lent.count;
    exchange.hidden = exchange.count > 0 ? (hidden_runs - lent.count) / exchange.count : 0;
    forward.idle_window += lent.count * lent.time;
    backward.idle_window -= lent.count * lent.time;
    backward.exchanges.push_back(lent);
  }
  forward.idle_window = std::max(Time{}, forward.idle_window);
  backward.idle_window = std::max(Time{}, backward.idle_window);
}

}  // namespace

Time Estimator::time_on_links(Placement::Sample sample, const ops::Collective& collective) {
  const auto& [kind, axis, size] = collective;
  const std::tuple<const Communicator*, Count, int, Hash> key(&sample.communicator, sample.repeats,
                                                              static_cast<int>(kind), std::bit_cast<Hash>(size.value));
  if (const auto known = on_links_.find(key); known != on_links_.end()) return known->second;
  const Time time = sample.communicator.price(kind, size, links_, Algorithm::Fastest, nullptr, sample.repeats).time;
  return on_links_[key] = time;
}

/// DeepEP and HybridEP send a token once to each domain that holds any of its experts, and there once to each device.
void Estimator::price(Exchange& exchange, const Plan& plan) {
  ops::Collective& collective = exchange.collective;
  const Placement::Sample sample = placement_.sample(plan, collective.axis);
  const Communicator& communicator = sample.communicator;
  const Dispatcher dispatcher = job_.switches.dispatcher;
  Time least;
  if (collective.axis == Axis::Expert && dispatcher != Dispatcher::AllToAll) {
    const Bytes delivered = collective.size * share_of_copies_sent(job_.model, real(communicator.size()));
    const double domains = ratio(communicator.size(), communicator.in_domain());
    collective.size = domains > 1 ? collective.size * share_of_copies_sent(job_.model, domains) : delivered;
    if (dispatcher == Dispatcher::DeepEp && job_.software.deepep_rate) least = delivered / *job_.software.deepep_rate;
  }
  const Time on_links = time_on_links(sample, collective);
  exchange.time = std::max(on_links, least);
  exchange.slower = exchange.time - on_links;
}

void Estimator::hide(TimedPass& pass, Exchange& exchange, Time window) const {
  const Time time = exchange.count * exchange.time;
  const Time hidden = std::min({time * exchange.overlap, window, pass.idle_window});
  exchange.hidden = time.value > 0 ? hidden / time : 0;
  pass.idle_window -= hidden;
  pass.compute += hidden * job_.software.overlap_cost;
  pass.exposed += time - hidden;
}

void Estimator::add(TimedPass& pass, Exchange exchange, const Plan& plan, Time window) {
  price(exchange, plan);
  hide(pass, exchange, window);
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
    if (apart && collective.axis != Axis::Replica)
      add(pass, {{collective.kind, in_site, collective.size}, 1 - crossing, overlap}, plan, pass.idle_window);
    if (crossing > 0) add(pass, {collective, crossing, overlap}, plan, pass.idle_window);
  }
}

/// The passes that fill a pipeline and those that drain it have no partner.
double Estimator::paired_share(const Plan& plan) const {
  if (!job_.switches.a2a_overlap || plan.ep == 1) return 0;
  return std::max(0.0, 1 - ratio(plan.pp, job_.micro_batches(plan)));
}

/// Each pass hides the same share of its dispatch.
void Estimator::hide_dispatch(const BlockWork& work, TimedBlock& timed, double paired) const {
  const auto dispatches = [](const Exchange& exchange) { return exchange.collective.axis == Axis::Expert; };
  Time exposed;
  for (const TimedPass* pass : {&timed.forward, &timed.backward}) {
    for (const Exchange& exchange : pass->exchanges)
      exposed += dispatches(exchange) ? exchange.count * exchange.exposed() : Time{};
  }
  if (exposed.value == 0) return;
  const Time saved = saved_by_pairing({work.forward.stretches, timed.forward.exchanges},
                                      {work.backward.stretches, timed.backward.exchanges});
  const double share = std::min(paired * saved, timed.forward.idle_window + timed.backward.idle_window) / exposed;
  for (TimedPass* pass : {&timed.forward, &timed.backward}) {
    for (Exchange& exchange : pass->exchanges) {
      if (!dispatches(exchange)) continue;
      const Time hidden = share * exchange.count * exchange.exposed();
      exchange.hidden += share * (1 - exchange.hidden);
      pass->exposed -= hidden;
      pass->compute += hidden * job_.software.overlap_cost;
      pass->idle_window -= hidden;
    }
  }
}

void Estimator::time_block(const Plan& plan, int kind, int block, double paired) {
  const BlockWork& work = blocks_.work(kind, block);
  TimedBlock& timed = inner_[kind * job_.stack.blocks() + block];
  const std::array passes = {std::pair(&work.forward, &timed.forward), std::pair(&work.backward, &timed.backward)};
  for (const auto& [own, pass] : passes) {
    *pass = {.compute = own->compute, .idle_window = own->compute, .exchanges = own->exchanges};
    for (Exchange& exchange : pass->exchanges) price(exchange, plan);
    // Context-parallel traffic can hide only behind attention, so it has the first claim.
    for (Exchange& exchange : pass->exchanges) {
      if (exchange.collective.axis == Axis::Context) hide(*pass, exchange, own->attention);
    }
    for (Exchange& exchange : pass->exchanges) {
      if (exchange.collective.axis != Axis::Context) hide(*pass, exchange, own->compute);
    }
  }
  if (paired > 0) hide_dispatch(work, timed, paired);
  const bool offloads = job_.switches.offload_activations && block >= Stack::kFirstLayer;
  const Time copying = offloads ? blocks_.sizes()[block].activations.kept / activation_tier_.link : Time{};
  for (const auto& [own, pass] : passes) {
    if (own->launching.value == 0 && !offloads) continue;
    const Time on_streams = std::max(copying, time_on_streams(own->stretches, pass->exchanges));
    pass->host = std::max(Time{}, on_streams - own->compute - pass->exposed);
    pass->compute += pass->host;
  }
  if (paired > 0) lend_window(timed.forward, timed.backward);
}

void Estimator::time_inner(const Plan& plan) {
  // Groups inside a replica lie alike whatever dp and pp are, once the plan is as large as the sample.
  const bool spans_replicas = plan.replica_width() % (plan.ep * plan.etp) != 0 && plan.order == Order::DataOutermost;
  const InnerKey key{std::min(plan.devices(), placement_.sample_reach(plan)), spans_replicas ? plan.pp : 0,
                     paired_share(plan)};
  if (inner_key_ == key) return;
  inner_key_ = key;
  sharded_key_.reset();
  for (auto& known : ends_) known[0].key = known[1].key = std::nullopt;
  for (int kind = 0; kind < count_of(placement_.kinds()); ++kind) {
    for (int block = 0; block < job_.stack.blocks(); ++block) time_block(plan, kind, block, key.paired);
  }
}

void Estimator::time_blocks(const Plan& plan, bool with_network) {
  time_inner(plan);
  timed_ = with_network && plan.zero >= 2 ? &sharded_ : &inner_;
  const ReplicasKey key{plan.dp, plan.pp, plan.zero, plan.order, plan.shard_group};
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

}  // namespace xhs::runtime
