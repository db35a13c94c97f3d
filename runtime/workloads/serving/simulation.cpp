#include "runtime/workloads/serving/simulation.h"

#include <numeric>

#include "ir/support/text.h"
#include "runtime/simulator/flows.h"
#include "runtime/workloads/serving/arrivals.h"
#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime::serving {
namespace {

double percentile_99(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto rank = values.begin() + ceil_div(99 * count_of(values), 100) - 1;
  std::ranges::nth_element(values, rank);
  return *rank;
}

double mean(const std::vector<double>& values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / real(count_of(values));
}

/// Replicas behind one router.
struct Bank {
  std::size_t first = 0;
  Count count = 0;
  Count next = 0;
};

class Simulation {
 public:
  /// It runs `prefillers` and `decoders` of the fleet's replicas, under their share of the load.
  Simulation(const Fleet& fleet, const OfferedLoad& load, Count prefillers, Count decoders, double crowd,
             Timeline* timeline)
      : fleet_(fleet),
        service_(fleet.main.pricer->service()),
        load_(load),
        arrivals_(service_, load, crowd),
        decoders_{0, decoders},
        prefillers_{static_cast<std::size_t>(decoders), prefillers},
        outstanding_(decoders + prefillers),
        flows_(fleet.kv_transfer != nullptr ? fleet.kv_transfer->capacities : std::span<const double>()),
        timeline_(timeline) {
    replicas_.reserve(decoders + prefillers);
    for (Count i = 0; i < decoders + prefillers; ++i)
      replicas_.emplace_back(i < decoders ? fleet.main : *fleet.prefill, i >= decoders);
    if (timeline == nullptr) return;
    timeline->graph.activities = {"decode", "prefill"};
    for (Count i = 0; i < decoders + prefillers; ++i)
      timeline->graph.tracks.push_back(i < decoders ? text("replica {}", i) : text("prefill replica {}", i - decoders));
  }

  void run() {
    for (Count client = 0; client < load_.concurrency; ++client) arrive();
    while (true) {
      for (const int replica : touched_) {
        replicas_[replica].start(now_);
        if (std::isfinite(replicas_[replica].due())) due_.emplace(replicas_[replica].due(), replica);
      }
      touched_.clear();
      while (!due_.empty() && replicas_[due_.top().second].due() != due_.top().first) due_.pop();
      const double work = due_.empty() ? kNever : due_.top().first;
      const double flow = moving_ > 0 ? flows_.next_finish() : kNever;
      const double landing = landings_.empty() ? kNever : landings_.top().first;
      const double next = std::min({work, flow, landing, feeding() ? arrivals_.next_time() : kNever});
      if (next == kNever) return;
      audit_.occupancy += real(audit_.requests - audit_.completions) * (next - now_);
      now_ = next;
      if (moving_ > 0) advance_flows();
      if (next == work) {
        end_iterations(due_.top().second);
      } else if (next == landing) {
        land();
      } else if (next != flow) {
        while (feeding() && arrivals_.next_time() <= now_) arrive();
      }
    }
  }

  Metrics metrics() {
    Metrics result{.ttft = mean(ttfts_),
                   .tpot = mean(tpots_),
                   .ttft_p99 = percentile_99(ttfts_),
                   .tpot_p99 = percentile_99(tpots_)};
    const double count = real(count_of(ttfts_));
    result.samples = count_of(ttfts_);
    result.warm_up = arrivals_.warm_up();
    result.requests_per_s = load_.concurrency > 0 ? real(load_.concurrency) * count / lifetimes_ : load_.rate;
    result.tokens_per_s = result.requests_per_s * outputs_ / count;
    result.in_flight = result.requests_per_s * lifetimes_ / count;
    result.hit_rate = cached_ / inputs_;
    result.transfer = transfers_ / std::max(1.0, transferred_);
    if (load_.recorded) {
      result.span = now_;
      result.requests_per_s = real(audit_.requests) / now_;
      result.tokens_per_s = real(audit_.tokens_asked) / now_;
      result.in_flight = audit_.occupancy / now_;
      result.overloaded = arrivals_.warm_up() > 0 && last_arrival_ > 0 && last_wait_ > last_arrival_ / 10 &&
                          last_wait_ > 2 * least_wait_ + longest_service_;
      opened_ = {};
    }
    if (load_.recorded || closed_.time <= opened_.time) closed_ = snapshot();
    // Drawn arrivals came faster or slower than their mean, which is what the results state.
    const double window = load_.recorded || load_.concurrency > 0 ? closed_.time - opened_.time : count / load_.rate;
    const auto busy = [&](const Cost& before, const Cost& after, const Bank& bank) {
      const Cost spent = after + before * -1;
      return bank.count == 0 ? Cost{} : spent * (1 / std::max(spent.total(), real(bank.count) * window));
    };
    result.busy = busy(opened_.decoders, closed_.decoders, decoders_);
    result.prefill_busy = busy(opened_.prefillers, closed_.prefillers, prefillers_);
    for (std::size_t i = 0; i < replicas_.size(); ++i) {
      const Ledger& ledger = replicas_[i].ledger();
      const Pricer& pricer = *(i < prefillers_.first ? fleet_.main : *fleet_.prefill).pricer;
      const double tokens =
          real(ledger.peak_pages) * real(service_.software.block_tokens) / real(pricer.layout().attention_dp()) +
          real(service_.shared_prefix);
      const Bytes cache = pricer.memory().token * std::min(tokens, pricer.memory().tokens());
      if (i < prefillers_.first) result.peak_cache = std::max(result.peak_cache, cache);
      result.peak_memory = std::max(result.peak_memory, pricer.memory().weights + pricer.memory().workspace + cache);
      audit_.tokens_generated += ledger.generated;
      audit_.tokens_prefilled += ledger.prefilled;
      audit_.chunks += ledger.chunks;
      audit_.preemptions += ledger.preemptions;
      audit_.pages_left += replicas_[i].pages_in_use();
      audit_.fullest = std::max(audit_.fullest, ratio(ledger.peak_pages, replicas_[i].page_capacity()));
    }
    result.preemptions = ratio(audit_.preemptions, audit_.requests);
    return result;
  }

  const Audit& audit() const { return audit_; }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();
  using Event = std::pair<double, int>;
  using Events = std::priority_queue<Event, std::vector<Event>, std::greater<>>;
  struct Snapshot {
    double time = 0;
    Cost decoders;
    Cost prefillers;
  };

  /// Requests keep coming until every measured one has left, so that the last meet the same crowd as the first.
  bool feeding() const {
    return count_of(ttfts_) < arrivals_.samples() && audit_.requests < 4 * (arrivals_.warm_up() + arrivals_.samples());
  }

  Snapshot snapshot() const {
    Snapshot state{now_};
    for (std::size_t i = 0; i < replicas_.size(); ++i) {
      Cost& sum = i < prefillers_.first ? state.decoders : state.prefillers;
      sum = sum + replicas_[i].ledger().spent;
    }
    return state;
  }

  /// The least loaded of the next few replicas. Holding a whole prompt counts as two requests fewer.
  int route(Bank& bank, const Query& query) {
    constexpr Count kChoices = 8;
    std::pair<double, Count> best{kNever, 0};
    for (Count i = 0; i < std::min(kChoices, bank.count); ++i) {
      const Count candidate = (bank.next + i) % bank.count;
      const std::size_t replica = bank.first + candidate;
      const double held =
          query.blocks.empty() || query.missing == 0 ? 0 : ratio(replicas_[replica].cached_tokens(query), query.input);
      if (const double load = real(outstanding_[replica]) - 2 * held; load < best.first) best = {load, candidate};
    }
    bank.next = best.second + 1;
    ++outstanding_[bank.first + best.second];
    return static_cast<int>(bank.first + best.second);
  }

  void submit(int replica, Query& query) {
    replicas_[replica].submit(&query, now_);
    touched_.push_back(replica);
  }

  void arrive() {
    if (free_.empty()) free_.push_back(&queries_.emplace_back());
    Query& query = *free_.back();
    free_.pop_back();
    arrivals_.draw(query);
    query.arrival = last_arrival_ = now_;
    if (query.number == arrivals_.warm_up()) opened_ = snapshot();
    if (query.number == arrivals_.warm_up() + arrivals_.samples()) closed_ = snapshot();
    ++audit_.requests;
    audit_.tokens_asked += query.output;
    submit(route(prefillers_.count > 0 ? prefillers_ : decoders_, query), query);
  }

  void end_iterations(int replica) {
    constexpr std::size_t kMostSpans = 20'000;
    if (timeline_ != nullptr && timeline_->graph.tasks.size() < kMostSpans) {
      const double began = replicas_[replica].began();
      timeline_->graph.add({.duration = {now_ - began},
                            .stream = replica,
                            .activity = replicas_[replica].is_prefilling() ? 1 : 0,
                            .track = replica});
      timeline_->replay.spans.push_back({began, now_});
      timeline_->replay.makespan = {now_};
    }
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

  std::size_t way(const Query& query) const {
    return (query.sender - prefillers_.first) * decoders_.count + query.receiver;
  }

  void transfer_cache(Query& query, int sender) {
    query.sender = sender;
    query.receiver = route(decoders_, query);
    if (idle_tags_.empty()) {
      idle_tags_.push_back(static_cast<int>(tagged_.size()));
      tagged_.emplace_back();
    }
    const int tag = idle_tags_.back();
    idle_tags_.pop_back();
    tagged_[tag] = &query;
    if (moving_++ == 0) flows_.advance(now_);
    flows_.start(tag, fleet_.kv_transfer->loads[way(query)], service_.cache_bytes(real(query.input)).value);
  }

  void advance_flows() {
    for (const FlowSolver::Finished& flow : flows_.advance(now_)) {
      --moving_;
      landings_.emplace(now_ + fleet_.kv_transfer->latencies[way(*tagged_[flow.tag])], flow.tag);
    }
  }

  /// The first token counts as given once the cache has arrived.
  void land() {
    const int tag = landings_.top().second;
    landings_.pop();
    idle_tags_.push_back(tag);
    Query& query = *tagged_[tag];
    if (arrivals_.measures(query.number)) {
      transfers_ += now_ - query.first_token;
      transferred_ += 1;
    }
    query.first_token = now_;
    replicas_[query.sender].release(query);
    touched_.push_back(query.sender);
    submit(query.receiver, query);
  }

  void complete(Query& query) {
    ++audit_.completions;
    audit_.lifetimes += now_ - query.arrival;
    audit_.prompt_tokens += query.input - query.cached;
    if (arrivals_.measures(query.number)) {
      ttfts_.push_back(query.first_token - query.arrival);
      if (query.output > 1) tpots_.push_back((now_ - query.first_token) / real(query.output - 1));
      lifetimes_ += now_ - query.arrival;
      inputs_ += real(query.input);
      outputs_ += real(query.output);
      cached_ += real(query.cached);
    }
    if (query.number == arrivals_.warm_up()) least_wait_ = query.admitted - query.arrival;
    if (query.number + 1 == arrivals_.warm_up() + arrivals_.samples()) last_wait_ = query.admitted - query.arrival;
    longest_service_ = std::max(longest_service_, query.first_token - query.admitted);
    free_.push_back(&query);
    if (load_.concurrency > 0 && feeding()) arrive();
  }

  const Fleet& fleet_;
  const Service& service_;
  OfferedLoad load_;
  Arrivals arrivals_;
  Bank decoders_;
  Bank prefillers_;
  std::vector<Replica> replicas_;
  std::vector<Count> outstanding_;
  FlowSolver flows_;
  Timeline* timeline_;

  double now_ = 0;
  Events due_;
  Events landings_;
  Count moving_ = 0;
  std::vector<int> touched_;
  std::deque<Query> queries_;
  std::vector<Query*> free_;
  std::vector<Query*> left_;
  std::vector<Query*> tagged_;
  std::vector<int> idle_tags_;

  // Of the measured requests.
  std::vector<double> ttfts_;
  std::vector<double> tpots_;
  double lifetimes_ = 0;
  double inputs_ = 0;
  double outputs_ = 0;
  double cached_ = 0;
  double transfers_ = 0;
  double transferred_ = 0;
  Snapshot opened_;
  Snapshot closed_;

  // What tells a queue that grew all along from one burst.
  double last_arrival_ = 0;
  double least_wait_ = 0;
  double last_wait_ = 0;
  double longest_service_ = 0;
  Audit audit_;
};

}  // namespace

Metrics simulate(const Fleet& fleet, const OfferedLoad& load, Audit* audit, Timeline* timeline) {
  constexpr Count kMostReplicas = 4;  // enough for routing to even out the load
  constexpr Count kMostClients = 100'000;
  const Count replicas = fleet.main.replicas();
  Count decoders = replicas;
  Count prefillers = fleet.prefill ? fleet.prefill->replicas() : 0;
  const Count cells = fleet.prefill ? fleet.kv_transfer->cells : 1;
  OfferedLoad own = load;
  if (fleet.prefill) {
    decoders /= cells;
    prefillers /= cells;
  } else if (!load.recorded) {
    // Equal replicas with equal shares of a closed loop do not meet at all.
    decoders = load.concurrency % replicas == 0 && load.concurrency > 0 && fleet.main.pricer->service().log == nullptr
                   ? 1
                   : std::min(replicas, kMostReplicas);
  }
  const double part = ratio(decoders, replicas);
  own.rate *= part;
  own.share *= part;
  // Clients beyond those that fill every batch twice over only wait longer.
  const Count enough = std::max(kMostClients, 2 * decoders * fleet.main.max_batch);
  const Count clients = std::llround(tolerant_ceil(real(load.concurrency) * part));
  own.concurrency = std::min(clients, enough);

  const double crowd = load.concurrency > 0 || load.recorded ? 0
                                                             : std::min(steady_under_load(fleet, load).in_flight * part,
                                                                        real(decoders * fleet.main.max_batch));
  Simulation simulation(fleet, own, prefillers, decoders, crowd, timeline);
  simulation.run();
  Metrics metrics = simulation.metrics();
  if (audit != nullptr) *audit = simulation.audit();
  const double queued = real(clients - own.concurrency) / metrics.requests_per_s;
  metrics.ttft += queued;
  metrics.ttft_p99 += queued;
  const double scale = load.concurrency > 0 ? ratio(load.concurrency, clients) : 1 / part;
  metrics.requests_per_s *= scale;
  metrics.tokens_per_s *= scale;
  metrics.in_flight = load.concurrency > 0 ? real(load.concurrency) : metrics.in_flight * scale;
  metrics.busy = metrics.busy * (scale * part);
  metrics.prefill_busy = metrics.prefill_busy * (scale * part);
  return metrics;
}

}  // namespace xhs::runtime::serving
