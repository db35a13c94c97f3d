#include "runtime/workloads/serving/fleet_driver.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "ir/support/text.h"
#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime::serving {
namespace {

/// A timer's tag is a replica, or the number of replicas plus an errand, or this. So at one instant iterations end
/// first, then caches land, and then requests arrive.
constexpr int kArrivalTag = std::numeric_limits<int>::max();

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
      service_(fleet.main.service()),
      load_(sample.load),
      timeline_(timeline),
      arrivals_(service_, sample.load, sample.in_flight),
      decoders_(fleet.prefill ? std::nullopt : service_.router, 0, sample.decoders),
      prefillers_(service_.router, sample.decoders, sample.prefillers),
      store_(Replica::store_of(fleet.reading(), fleet.prefill ? sample.prefillers : sample.decoders)),
      outstanding_(sample.decoders + sample.prefillers),
      wake_at_(sample.decoders + sample.prefillers, kForever),
      front_end_free_(sample.decoders + sample.prefillers),
      measured_(service_) {
  replicas_.reserve(sample.decoders + sample.prefillers);
  PrefixCache* store = store_ ? &*store_ : nullptr;
  for (Count i = 0; i < sample.decoders; ++i) replicas_.emplace_back(fleet.main, fleet.prefill ? nullptr : store);
  for (Count i = 0; i < sample.prefillers; ++i) replicas_.emplace_back(*fleet.prefill, store);
  if (timeline == nullptr) return;
  timeline->graph.activities = {"decode", "prefill"};
  for (Count i = 0; i < sample.decoders; ++i) timeline->graph.tracks.push_back(text("replica {}", i));
  for (Count i = 0; i < sample.prefillers; ++i) timeline->graph.tracks.push_back(text("prefill replica {}", i));
}

void FleetDriver::start(Tenancy tenancy) {
  cluster_ = tenancy;
  if (fleet_.prefill) transfer_loads_ = cluster_.adopt(fleet_.kv_transfer->loads, fleet_.kv_transfer->links);
  for (Count client = 0; client < load_.concurrency && feeding(); ++client) arrive();
  start_replicas();
  await_arrival();
}

void FleetDriver::flow_finished(int errand, int /*bottleneck*/) {
  tick();
  free_errands_.push_back(errand);
  Query& query = *errands_[errand].query;
  query.cache_sent = true;
  if (query.prefilled) hand_over(query);
}

void FleetDriver::timer_expired(int tag) {
  if (given_up_) return;
  if (tag == kArrivalTag) {
    if (!feeding()) return;
    tick();
    while (feeding() && arrivals_.next_time() <= now_) arrive();
    await_arrival();
  } else if (tag >= replica_count()) {
    tick();
    end_errand(tag - replica_count());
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
    for (Query* query : replicas_[replica].take_begun()) {
      if (query->output > 1) send_cache(*query, replica);
    }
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
  return measured_.count() < arrivals_.samples() && audit_.requests < most_requests && !arrivals_.exhausted();
}

FleetDriver::Snapshot FleetDriver::snapshot() const {
  Snapshot state{now_};
  for (int replica = 0; replica < replica_count(); ++replica) {
    Cost& sum = decodes(replica) ? state.decoders : state.prefillers;
    sum = sum + replicas_[replica].ledger().spent;
  }
  return state;
}

int FleetDriver::route(Router& router, const Query& query) {
  const int replica = router.route(query, replicas_, outstanding_);
  ++outstanding_[replica];
  return replica;
}

void FleetDriver::submit(int replica, Query& query) {
  replicas_[replica].submit(&query, now_);
  touched_.push_back(replica);
}

void FleetDriver::arrive() {
  if (free_queries_.empty()) free_queries_.push_back(&queries_.emplace_back());
  Query& query = *free_queries_.back();
  free_queries_.pop_back();
  arrivals_.draw(query, now_);
  query.arrival = backlog_.last_arrival = now_;
  if (query.number == arrivals_.warm_up()) opened_ = snapshot();
  if (query.number == arrivals_.warm_up() + arrivals_.samples()) closed_ = snapshot();
  ++audit_.requests;
  audit_.tokens_asked += query.output;
  const int replica = route(prefillers_.count() > 0 ? prefillers_ : decoders_, query);
  query.home = replica;
  if (query.history > 0) replicas_[replica].remember(query, query.history);
  if (!service_.reads_prompts()) return submit(replica, query);

  // What delays the first token on its way back is counted here too.
  const Software& software = fleet_.reading().service().software;
  Time& tokenized = front_end_free_[replica];
  tokenized = std::max(now_, tokenized) +
              real(query.input) * software.tokenize_time / real(fleet_.reading().layout().attention_dp);
  const Time lag = software.lookahead * replicas_[decodes(replica) ? replica : decoders_.first()].decoding_time();
  const Time due = tokenized + software.front_end_latency + lag;
  if (due == now_) return submit(replica, query);
  cluster_.set_timer(due, replica_count() + open_errand(query, replica));
}

void FleetDriver::end_iterations(int replica) {
  if (timeline_ != nullptr) record_span(replica);
  left_.clear();
  const bool measuring = audit_.requests > arrivals_.warm_up() && (load_.is_finite() || feeding());
  replicas_[replica].finish(left_, measuring ? &measured_.gaps() : nullptr);
  touched_.push_back(replica);
  outstanding_[replica] -= count_of(left_);
  for (Query* query : left_) {
    if (query->generated >= query->output) {
      complete(*query);
    } else {
      query->prefilled = now_;
      if (!fleet_.prefill->service().software.overlaps_transfer) send_cache(*query, replica);
      if (query->cache_sent) hand_over(*query);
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
  return (query.sender - prefillers_.first()) * decoders_.count() + query.receiver;
}

int FleetDriver::open_errand(Query& query, int replica) {
  if (free_errands_.empty()) {
    free_errands_.push_back(static_cast<int>(errands_.size()));
    errands_.emplace_back();
  }
  const int errand = free_errands_.back();
  free_errands_.pop_back();
  errands_[errand] = {&query, replica};
  return errand;
}

Bytes FleetDriver::cache_of(const Query& query) {
  if (latest_cache_.first != query.input) latest_cache_ = {query.input, fleet_.cache_of(real(query.input))};
  return latest_cache_.second;
}

void FleetDriver::send_cache(Query& query, int sender) {
  query.sender = sender;
  query.receiver = route(decoders_, query);
  cluster_.start_flow(transfer_loads_[pair_of(query)], cache_of(query), open_errand(query, query.receiver));
}

/// Once its prompt is read and its flow has ended. However early that was, the last layer's cache had yet to go.
void FleetDriver::hand_over(Query& query) {
  const KvTransfer& transfer = *fleet_.kv_transfer;
  const Time last_layer = cache_of(query) * transfer.alone / real(service_.stack.layers());
  const Time landed = std::max(now_, *query.prefilled + last_layer) + transfer.latencies[pair_of(query)];
  if (arrivals_.measures(query.number)) measured_.add_transfer(landed - *query.prefilled);
  cluster_.set_timer(landed + service_.software.handover_latency, replica_count() + open_errand(query, query.receiver));
}

/// Between pools, the first token counts as given once the decoder takes the request up.
void FleetDriver::end_errand(int errand) {
  free_errands_.push_back(errand);
  const auto [query, replica] = errands_[errand];
  if (query->prefilled) {
    query->first_token.reset();
    replicas_[query->sender].release(*query);
    touched_.push_back(query->sender);
  }
  submit(replica, *query);
}

void FleetDriver::complete(Query& query) {
  const Time wait =
      (query.prefilled ? *query.first_token - *query.prefilled : Time{}) + *query.admitted - query.arrival;
  ++audit_.completions;
  audit_.lifetimes += now_ - query.arrival;
  audit_.prompt_tokens += query.input - query.cached;
  if (arrivals_.measures(query.number)) measured_.add(query, now_);
  given_up_ = load_.gives_up && measured_.breaks_a_limit(arrivals_.samples());
  if (query.number == arrivals_.warm_up()) backlog_.first_wait = wait;
  if (query.number + 1 == arrivals_.warm_up() + arrivals_.samples()) backlog_.last_wait = wait;
  backlog_.longest_prefill =
      std::max(backlog_.longest_prefill, query.prefilled.value_or(*query.first_token) - *query.admitted);
  arrivals_.answered(query, now_);
  free_queries_.push_back(&query);
  const bool all_answered = audit_.completions == audit_.requests;
  const Count free_clients = !service_.static_batches ? std::min<Count>(1, load_.concurrency)
                             : all_answered           ? load_.concurrency
                                                      : 0;
  for (Count client = 0; client < free_clients && feeding(); ++client) arrive();
}

bool FleetDriver::Backlog::grew() const {
  return last_arrival > Time{} && last_wait > last_arrival / 10 && last_wait > 2 * first_wait + longest_prefill;
}

Metrics FleetDriver::metrics() {
  constexpr Count kFewestToTell = 100;
  Metrics result = measured_.metrics();
  result.warm_up = arrivals_.warm_up();
  result.work = audit_.requests;
  result.preemptions = ratio(audit().preemptions, audit_.requests);
  const double samples = real(result.samples);
  if (load_.is_finite()) {
    result.span = now_;
    result.requests_per_s = real(audit_.requests) / now_;
    result.tokens_per_s = real(audit_.tokens_asked) / now_;
    result.in_flight = audit_.occupancy / now_;
    result.queue_grew = load_.concurrency == 0 && audit_.requests >= kFewestToTell && backlog_.grew();
  } else {
    // Little's law gives a closed loop its rate, and arrivals their number in flight. A static batch lasts as long as
    // its last request.
    result.requests_per_s = load_.concurrency == 0    ? load_.rate
                            : service_.static_batches ? real(audit_.completions) / now_
                                                      : real(load_.concurrency) * samples / measured_.lifetimes();
    result.tokens_per_s = result.requests_per_s * real(measured_.outputs()) / samples;
    result.in_flight = result.requests_per_s * measured_.lifetimes() / samples;
  }

  const Snapshot opened = load_.is_finite() ? Snapshot{} : opened_;
  const Snapshot closed = load_.is_finite() || closed_.time <= opened.time ? snapshot() : closed_;
  // Drawn arrivals came faster or slower than their mean, which is what the results state.
  const Time window = arrives_at_random(load_) && !load_.is_finite() ? samples / load_.rate : closed.time - opened.time;
  const auto busy = [&](const Cost& before, const Cost& after, Count replicas) {
    const Cost spent = after + before * -1.0;
    return replicas == 0 ? Shares{} : spent * (1 / std::max(spent.total(), real(replicas) * window));
  };
  result.busy = busy(opened.decoders, closed.decoders, decoders_.count());
  result.prefill_busy = busy(opened.prefillers, closed.prefillers, prefillers_.count());
  add_memory(result);
  return result;
}

void FleetDriver::add_memory(Metrics& metrics) const {
  for (int replica = 0; replica < replica_count(); ++replica) {
    const Pool& pool = decodes(replica) ? fleet_.main : *fleet_.prefill;
    const Footprint& memory = pool.memory;
    const double paged = real(replicas_[replica].ledger().peak_pages) * real(pool.service().software.block_tokens);
    const double tokens = paged / real(pool.layout().attention_dp) + memory.prefix_tokens;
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
