#include "runtime/workloads/serving/fleet_driver.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "ir/support/text.h"
#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime::serving {
namespace {

/// A timer's tag is a replica, or the number of replicas plus a KV transfer, or this. So at one instant iterations end
/// first, then caches land, and then requests arrive.
constexpr int kArrivalTag = std::numeric_limits<int>::max();

Time percentile_99(std::vector<Time>& times) {
  if (times.empty()) return {};
  const auto rank = times.begin() + ceil_div(99 * count_of(times), 100) - 1;
  std::nth_element(times.begin(), rank, times.end());
  return *rank;
}

Time mean(const std::vector<Time>& times) {
  return times.empty() ? Time{} : std::accumulate(times.begin(), times.end(), Time{}) / real(count_of(times));
}

}  // namespace

FleetSample whole_fleet(const Fleet& fleet, const OfferedLoad& load) {
  if (fleet.prefill && fleet.kv_transfer->cells != 1)
    throw std::logic_error("a fleet that is folded into cells cannot share a cluster");
  FleetSample sample{fleet.main.replicas(), fleet.prefill ? fleet.prefill->replicas() : 0, load};
  if (arrives_at_random(load))
    sample.in_flight = std::min(steady_under_load(fleet, load).in_flight, real(sample.decoders * fleet.main.max_batch));
  return sample;
}

FleetDriver::FleetDriver(const Fleet& fleet, const FleetSample& sample, Timeline* timeline)
    : fleet_(fleet),
      service_(fleet.main.pricer->service()),
      load_(sample.load),
      timeline_(timeline),
      arrivals_(service_, sample.load, sample.in_flight),
      decoders_{0, sample.decoders},
      prefillers_{static_cast<int>(sample.decoders), sample.prefillers},
      outstanding_(sample.decoders + sample.prefillers),
      wake_at_(sample.decoders + sample.prefillers, kForever) {
  replicas_.reserve(sample.decoders + sample.prefillers);
  for (Count i = 0; i < sample.decoders; ++i) replicas_.emplace_back(fleet.main, false);
  for (Count i = 0; i < sample.prefillers; ++i) replicas_.emplace_back(*fleet.prefill, true);
  if (timeline == nullptr) return;
  timeline->graph.activities = {"decode", "prefill"};
  for (Count i = 0; i < sample.decoders; ++i) timeline->graph.tracks.push_back(text("replica {}", i));
  for (Count i = 0; i < sample.prefillers; ++i) timeline->graph.tracks.push_back(text("prefill replica {}", i));
}

void FleetDriver::start(Tenancy tenancy) {
  cluster_ = tenancy;
  if (fleet_.prefill) transfer_loads_ = cluster_.adopt(fleet_.kv_transfer->loads, fleet_.kv_transfer->links);
  for (Count client = 0; client < load_.concurrency; ++client) arrive();
  start_replicas();
  await_arrival();
}

void FleetDriver::flow_finished(int transfer, int /*bottleneck*/) {
  tick();
  const Time latency = fleet_.kv_transfer->latencies[pair_of(*transfers_[transfer])];
  cluster_.set_timer(now_ + latency, replica_count() + transfer);
}

void FleetDriver::timer_expired(int tag) {
  if (tag == kArrivalTag) {
    if (!feeding()) return;
    tick();
    while (feeding() && arrivals_.next_time() <= now_) arrive();
    await_arrival();
  } else if (tag >= replica_count()) {
    tick();
    land(tag - replica_count());
  } else if (wake_at_[tag] == cluster_.now()) {
    tick();
    wake_at_[tag] = kForever;
    end_iterations(tag);
  }
  start_replicas();
}

void FleetDriver::tick() {
  audit_.occupancy += real(audit_.requests - audit_.completions) * (cluster_.now() - now_);
  now_ = cluster_.now();
}

/// A new request cuts a run of iterations short, and the timer for their end then no longer counts.
void FleetDriver::start_replicas() {
  for (const int replica : touched_) {
    replicas_[replica].start(now_);
    const Time due = std::max(now_, replicas_[replica].due());  // a cut can round to just before now
    if (std::exchange(wake_at_[replica], due) != due) cluster_.set_timer(due, replica);
  }
  touched_.clear();
}

void FleetDriver::await_arrival() {
  if (feeding() && arrivals_.next_time() < kForever) cluster_.set_timer(arrivals_.next_time(), kArrivalTag);
}

/// Requests keep coming until every measured one has left, so that the last meet the same crowd as the first.
bool FleetDriver::feeding() const {
  const Count most_requests = 4 * (arrivals_.warm_up() + arrivals_.samples());
  return count_of(measured_.ttfts) < arrivals_.samples() && audit_.requests < most_requests;
}

FleetDriver::Snapshot FleetDriver::snapshot() const {
  Snapshot state{now_};
  for (int replica = 0; replica < replica_count(); ++replica) {
    Cost& sum = decodes(replica) ? state.decoders : state.prefillers;
    sum = sum + replicas_[replica].ledger().spent;
  }
  return state;
}

/// The least loaded of the next few replicas. Holding a whole prompt counts as two requests fewer.
int FleetDriver::route(Router& router, const Query& query) {
  constexpr Count kChoices = 8;
  const bool may_be_cached = !query.blocks.empty() && query.missing > 0;
  double least = std::numeric_limits<double>::infinity();
  Count best = 0;
  for (Count i = 0; i < std::min(kChoices, router.count); ++i) {
    const Count candidate = (router.next + i) % router.count;
    const Count replica = router.first + candidate;
    const double held = may_be_cached ? ratio(replicas_[replica].cached_tokens(query), query.input) : 0;
    const double requests = real(outstanding_[replica]) - 2 * held;
    if (requests >= least) continue;
    least = requests;
    best = candidate;
  }
  router.next = best + 1;
  ++outstanding_[router.first + best];
  return static_cast<int>(router.first + best);
}

void FleetDriver::submit(int replica, Query& query) {
  replicas_[replica].submit(&query, now_);
  touched_.push_back(replica);
}

void FleetDriver::arrive() {
  if (free_queries_.empty()) free_queries_.push_back(&queries_.emplace_back());
  Query& query = *free_queries_.back();
  free_queries_.pop_back();
  arrivals_.draw(query);
  query.arrival = backlog_.last_arrival = now_;
  if (query.number == arrivals_.warm_up()) opened_ = snapshot();
  if (query.number == arrivals_.warm_up() + arrivals_.samples()) closed_ = snapshot();
  ++audit_.requests;
  audit_.tokens_asked += query.output;
  submit(route(prefillers_.count > 0 ? prefillers_ : decoders_, query), query);
}

void FleetDriver::end_iterations(int replica) {
  if (timeline_ != nullptr) record_span(replica);
  left_.clear();
  replicas_[replica].finish(left_);
  touched_.push_back(replica);
  outstanding_[replica] -= count_of(left_);
  for (Query* query : left_) {
    if (query->generated >= query->output) {
      complete(*query);
    } else {
      transfer_cache(*query, replica);
    }
  }
}

void FleetDriver::record_span(int replica) {
  constexpr std::size_t kMostSpans = 20'000;
  if (timeline_->graph.tasks.size() >= kMostSpans) return;
  const Time began = replicas_[replica].began();
  timeline_->graph.add({.duration = now_ - began,
                        .stream = replica,
                        .activity = replicas_[replica].is_prefilling() ? 1 : 0,
                        .track = replica});
  timeline_->replay.spans.push_back({began.value, now_.value});
  timeline_->replay.makespan = now_;
}

std::size_t FleetDriver::pair_of(const Query& query) const {
  return (query.sender - prefillers_.first) * decoders_.count + query.receiver;
}

void FleetDriver::transfer_cache(Query& query, int sender) {
  query.sender = sender;
  query.receiver = route(decoders_, query);
  if (free_transfers_.empty()) {
    free_transfers_.push_back(static_cast<int>(transfers_.size()));
    transfers_.emplace_back();
  }
  const int transfer = free_transfers_.back();
  free_transfers_.pop_back();
  transfers_[transfer] = &query;
  cluster_.start_flow(transfer_loads_[pair_of(query)], fleet_.main.pricer->kept_bytes(real(query.input)), transfer);
}

/// The first token counts as given once the cache has arrived.
void FleetDriver::land(int transfer) {
  free_transfers_.push_back(transfer);
  Query& query = *transfers_[transfer];
  if (arrivals_.measures(query.number)) {
    measured_.transfer_time += now_ - *query.first_token;
    ++measured_.transfers;
  }
  query.first_token = now_;
  replicas_[query.sender].release(query);
  touched_.push_back(query.sender);
  submit(query.receiver, query);
}

void FleetDriver::complete(Query& query) {
  const Time lifetime = now_ - query.arrival;
  const Time wait = *query.admitted - query.arrival;
  ++audit_.completions;
  audit_.lifetimes += lifetime;
  audit_.prompt_tokens += query.input - query.cached;
  if (arrivals_.measures(query.number)) {
    measured_.ttfts.push_back(*query.first_token - query.arrival);
    if (query.output > 1) measured_.tpots.push_back((now_ - *query.first_token) / real(query.output - 1));
    measured_.lifetimes += lifetime;
    measured_.inputs += query.input;
    measured_.outputs += query.output;
    measured_.cached += query.cached;
  }
  if (query.number == arrivals_.warm_up()) backlog_.first_wait = wait;
  if (query.number + 1 == arrivals_.warm_up() + arrivals_.samples()) backlog_.last_wait = wait;
  backlog_.longest_prefill = std::max(backlog_.longest_prefill, *query.first_token - *query.admitted);
  free_queries_.push_back(&query);
  if (load_.concurrency > 0 && feeding()) arrive();
}

bool FleetDriver::Backlog::grew() const {
  return last_arrival > Time{} && last_wait > last_arrival / 10 && last_wait > 2 * first_wait + longest_prefill;
}

Metrics FleetDriver::metrics() {
  Metrics result{.ttft = mean(measured_.ttfts),
                 .tpot = mean(measured_.tpots),
                 .ttft_p99 = percentile_99(measured_.ttfts),
                 .tpot_p99 = percentile_99(measured_.tpots)};
  result.samples = count_of(measured_.ttfts);
  result.warm_up = arrivals_.warm_up();
  result.hit_rate = ratio(measured_.cached, measured_.inputs);
  result.transfer = measured_.transfer_time / real(std::max<Count>(1, measured_.transfers));
  result.preemptions = ratio(audit().preemptions, audit_.requests);
  const double samples = real(result.samples);
  if (load_.recorded) {
    result.span = now_;
    result.requests_per_s = real(audit_.requests) / now_;
    result.tokens_per_s = real(audit_.tokens_asked) / now_;
    result.in_flight = audit_.occupancy / now_;
    result.overloaded = arrivals_.warm_up() > 0 && backlog_.grew();
  } else {
    // Little's law gives a closed loop its rate, and arrivals their number in flight.
    result.requests_per_s =
        load_.concurrency > 0 ? real(load_.concurrency) * samples / measured_.lifetimes : load_.rate;
    result.tokens_per_s = result.requests_per_s * real(measured_.outputs) / samples;
    result.in_flight = result.requests_per_s * measured_.lifetimes / samples;
  }

  const Snapshot opened = load_.recorded ? Snapshot{} : opened_;
  const Snapshot closed = load_.recorded || closed_.time <= opened.time ? snapshot() : closed_;
  // Drawn arrivals came faster or slower than their mean, which is what the results state.
  const Time window = arrives_at_random(load_) ? samples / load_.rate : closed.time - opened.time;
  const auto busy = [&](const Cost& before, const Cost& after, Count replicas) {
    const Cost spent = after + before * -1.0;
    return replicas == 0 ? Shares{} : spent * (1 / std::max(spent.total(), real(replicas) * window));
  };
  result.busy = busy(opened.decoders, closed.decoders, decoders_.count);
  result.prefill_busy = busy(opened.prefillers, closed.prefillers, prefillers_.count);
  add_memory(result);
  return result;
}

void FleetDriver::add_memory(Metrics& metrics) const {
  for (int replica = 0; replica < replica_count(); ++replica) {
    const Pricer& pricer = *(decodes(replica) ? fleet_.main : *fleet_.prefill).pricer;
    const Footprint& memory = pricer.memory();
    const double paged = real(replicas_[replica].ledger().peak_pages) * real(service_.software.block_tokens);
    const double tokens = paged / real(pricer.layout().attention_dp()) + memory.prefix_tokens;
    const Bytes cache = memory.token * std::min(tokens, memory.tokens());
    if (decodes(replica)) metrics.peak_cache = std::max(metrics.peak_cache, cache);
    metrics.peak_memory = std::max(metrics.peak_memory, memory.peak(cache));
  }
}

Audit FleetDriver::audit() const {
  Audit all = audit_;
  for (const Replica& replica : replicas_) {
    const Ledger& ledger = replica.ledger();
    all.tokens_generated += ledger.generated;
    all.tokens_prefilled += ledger.prefilled;
    all.chunks += ledger.chunks;
    all.preemptions += ledger.preemptions;
    all.pages_left += replica.pages_in_use();
    all.fullest = std::max(all.fullest, ratio(ledger.peak_pages, replica.page_capacity()));
  }
  return all;
}

}  // namespace xhs::runtime::serving
