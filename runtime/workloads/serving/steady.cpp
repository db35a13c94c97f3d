#include "runtime/workloads/serving/steady.h"

#include <algorithm>

namespace xhs::runtime::serving {
namespace {

constexpr Time kInstant{1e-12};  ///< what stands for no time at all where a rate is its inverse

/// A prompt as the scheduler cuts it.
struct Prompt {
  double tokens = 0;
  double keys = 0;  ///< that each token sees
  double chunks = 1;

  static Prompt mean(const Service& service, double room) {
    const Lengths& lengths = service.lengths;
    Prompt prompt{lengths.input * (1 - lengths.reuse), lengths.squared_input / lengths.input * (1 + lengths.reuse) / 2};
    if (service.software.chunked_prefill)
      prompt.chunks =
          std::max(1.0, service.log != nullptr ? prompt.tokens / room + 0.5 : tolerant_ceil(prompt.tokens / room));
    return prompt;
  }

  /// At the 99th percentile. Of a trace, that is one that no cache holds.
  static Prompt long_one(const Service& service, double room) {
    const double cached = real(service.shared_prefix);
    const double tokens = std::max(1.0, service.lengths.long_input - cached);
    return {tokens, cached + tokens / 2, service.software.chunked_prefill ? tolerant_ceil(tokens / room) : 1};
  }

  Batch beside(Batch batch, double count) const {
    batch.chunks = count;
    batch.tokens = count * tokens / chunks;
    batch.pairs = batch.tokens * keys;
    return batch;
  }

  /// The iterations that it takes on an idle pipeline.
  double rounds(const Pool& pool) const {
    const double stages = pool.service().software.pipelines_chunks ? real(pool.layout().pp) : 1;
    return (chunks + stages - 1) / stages;
  }

  Time alone(const Pool& pool) const {
    return rounds(pool) * pool.iteration(beside({.evenness = 1 / real(pool.layout().lanes())}, 1)).total();
  }
};

/// The mean of a function of whole numbers at a fractional one.
template <class Function>
Cost between(double x, Function function) {
  const double low = std::floor(x);
  return x == low ? function(x) : function(low) * (1 - (x - low)) + function(low + 1) * (x - low);
}

Time tokenizing(const Pool& pool) {
  return pool.service().lengths.input * pool.service().software.tokenize_time / real(pool.layout().attention_dp);
}

double variability_of(const Service& service) {
  const Lengths& lengths = service.lengths;
  return service.burstiness * service.burstiness + lengths.squared_input / (lengths.input * lengths.input) - 1;
}

struct Lifetime {
  Cost round;                ///< as a decoding request sees it
  Time plain;                ///< an iteration without prompts
  Time with_chunk;           ///< and one with them
  Time first;                ///< until its first token
  double prefill_share = 0;  ///< of the time, for prompts
};

Lifetime mean_lifetime(const Pool& pool, double batch, double others, bool prefills) {
  const Service& service = pool.service();
  const Lengths& lengths = service.lengths;
  const double lanes = real(pool.layout().lanes());
  const double checked = real(service.draft_tokens + 1);
  const double budget = real(pool.token_budget);
  const double rounds = (lengths.output - 1) / service.gain();
  const bool mixes = service.software.mixes_phases;
  const Prompt prompt =
      Prompt::mean(service, mixes ? std::max({1.0, budget / 8, budget - batch / lanes * checked}) : budget);
  // Beyond what the budget of tokens can feed, requests wait.
  const double most = prefills && mixes ? lanes * budget / (checked + prompt.tokens / std::max(rounds, 1e-3)) : batch;
  const double decoding = std::min(most, prefills ? 1 + others * rounds / (rounds + prompt.chunks) : batch);
  const Batch pure{.decodes = decoding < lanes ? 1 : decoding / lanes + (lanes > 1 ? 0.5 - 0.5 / lanes : 0),
                   .context = lengths.context,
                   .evenness = std::min(1.0, decoding / lanes)};
  const Cost plain = pool.iteration(pure);
  if (!prefills) return {plain, plain.total()};

  // No iteration holds more chunks than its budget does. What is left over takes further ones.
  const double fitting = lanes * std::max(1.0, budget * prompt.chunks / prompt.tokens);
  const bool pauses = !mixes && lanes == 1;
  const auto mixed = [&](double count) {
    if (count == 0) return plain;
    if (pauses)
      return plain + pool.iteration(prompt.beside({}, std::min(count, fitting))) * std::max(1.0, count / fitting);
    Batch heavy = prompt.beside(pure, std::ceil(count / lanes));
    heavy.evenness = (decoding * checked + count * prompt.tokens / prompt.chunks) /
                     (lanes * (heavy.decodes * checked + heavy.tokens));
    return pool.iteration(heavy);
  };
  const double chunks = std::min(others, most * (rounds + prompt.chunks) / std::max(rounds, 1e-3)) * prompt.chunks /
                        (rounds + prompt.chunks);
  // A prompt that is held back is read with those that come meanwhile.
  const double prompts = chunks / prompt.chunks;
  const double missing = real(pool.layout().attention_dp - 1);
  const double until_all_have_one = std::max(0.0, missing / std::max(prompts, 1e-9) - service.software.admit_wait);
  const double held = service.software.admit_wait + std::min(service.software.balance_wait, until_all_have_one);
  // The chunks of one prompt follow each other through a pipeline, and so share an iteration.
  const double in_a_row = prompt.chunks / prompt.rounds(pool);
  const double together = std::max({in_a_row, chunks, std::min(fitting, 1 + prompts * held)});
  const Cost reading = between(together, mixed);
  Lifetime life{plain * (1 - chunks / together) + reading * (chunks / together), plain.total(), reading.total()};
  const Time holding = std::min(1.0, others) * held * (0.5 + 0.5 / together) * life.plain;
  life.first = others > 0 ? holding + prompt.rounds(pool) * (life.with_chunk - (pauses ? life.plain : Time{}))
                          : prompt.alone(pool);
  life.prefill_share = 1 - life.plain / life.round.total();
  // Those that the budget holds back queue for their first token.
  const double served = decoding * (rounds + prompt.chunks) / std::max(rounds, 1e-3);
  if (mixes && decoding == most && batch > served)
    life.first += (batch / served - 1) * (life.first + rounds * life.round.total());
  return life;
}

/// The 99th percentile of the wait for one of several servers, by its exponential tail (Kingman, 1961; Sakasegawa,
/// 1977).
Time long_wait(double utilisation, Time service, double variability, double servers = 1) {
  if (utilisation >= 1) return kForever;
  const double waiting = std::pow(utilisation, std::sqrt(2 * (servers + 1)) - 1);
  return std::max(0.0, std::log(100 * waiting)) * service * variability / (2 * servers * (1 - utilisation));
}

void fill_memory(const Pool& pool, double batch, Metrics& metrics) {
  const Service& service = pool.service();
  const double each = service.software.reserves_cache || batch <= 1 ? service.lengths.input + service.lengths.output
                                                                    : service.lengths.context;
  const double tokens = std::min(pool.capacity(), std::max(1.0, batch) * (each + pool.memory.state_tokens)) /
                        real(pool.layout().attention_dp);
  metrics.peak_cache = tokens * pool.memory.token;
  metrics.peak_memory = pool.memory.peak(metrics.peak_cache);
}

/// A long prompt takes longer to its first token, and a short answer may have one beside it for all of its tokens.
void add_tails_of_lengths(const Pool& pool, const Lifetime& life, double others, Metrics& metrics) {
  const Service& service = pool.service();
  const double room = real(pool.token_budget);
  const Prompt long_one = Prompt::long_one(service, room);
  metrics.ttft_p99 += std::max(Time{}, long_one.alone(pool) - Prompt::mean(service, room).alone(pool));
  const double disturbed =
      std::min({1.0, long_one.chunks * service.gain() / service.lengths.short_output, 10 * others});
  if (metrics.tpot > Time{})
    metrics.tpot_p99 += disturbed * std::max(Time{}, life.with_chunk - life.round.total()) / service.gain();
}

/// The opening burst of a finite run: its requests wait for half of its prompts on average.
void add_opening_burst(const Fleet& fleet, const OfferedLoad& load, double clients, Metrics& metrics) {
  if (!fleet.main.service().reads_prompts()) return;
  const Pool& reading = fleet.reading();
  const double each = std::min(clients, real(fleet.main.replicas() * fleet.main.max_batch)) / real(reading.replicas());
  const Time wait = std::max(0.0, each - 1) / 2 * std::max(steady_prefill(reading).cost.total(), tokenizing(reading));
  metrics.ttft += wait * clients / real(load.count);
  metrics.ttft_p99 = std::max(metrics.ttft_p99, 2 * wait);
}

}  // namespace

Metrics steady_replica(const Pool& pool, double batch, bool open, bool prefills) {
  const Service& service = pool.service();
  const Software& software = service.software;
  const Lengths& lengths = service.lengths;
  // A request in a closed loop meets the others; a random arrival meets the mean.
  const double others = open ? batch : std::max(0.0, batch - 1);
  const Lifetime life = mean_lifetime(pool, 1 + others, others, prefills);
  Metrics metrics{.ttft = life.first, .tpot = lengths.output > 1 ? life.round.total() / service.gain() : Time{}};
  if (prefills)
    metrics.ttft +=
        tokenizing(pool) + software.front_end_latency + (lengths.output > 1 ? software.lookahead * life.plain : Time{});
  metrics.ttft_p99 = metrics.ttft;
  metrics.tpot_p99 = metrics.tpot;
  if (open) {
    const double busy_others = others + 2 * service.burstiness * std::sqrt(others);
    if (metrics.tpot > Time{})
      metrics.tpot_p99 = mean_lifetime(pool, 1 + busy_others, busy_others, prefills).round.total() / service.gain();
    metrics.ttft_p99 += life.round.total() + long_wait(life.prefill_share, life.first, variability_of(service)) / 2;
  }
  if (prefills && service.lengths_vary()) add_tails_of_lengths(pool, life, others, metrics);
  if (prefills) metrics.delay_first_token(std::max(Time{}, batch * tokenizing(pool) - metrics.latency(lengths.output)));
  metrics.in_flight = batch;
  metrics.requests_per_s = batch / std::max(kInstant, metrics.latency(lengths.output));
  metrics.tokens_per_s = metrics.requests_per_s * lengths.output;
  metrics.input = lengths.input;
  metrics.hit_rate = lengths.reuse;
  metrics.busy = life.round * ((open ? -std::expm1(-batch) : 1) / life.round.total());
  fill_memory(pool, batch, metrics);
  return metrics;
}

double fed_requests(const Pool& pool) {
  const Service& service = pool.service();
  if (!service.software.mixes_phases || !service.reads_prompts()) return std::numeric_limits<double>::infinity();
  const double budget = real(pool.token_budget);
  const double rounds = (service.lengths.output - 1) / service.gain();
  const Prompt prompt = Prompt::mean(service, budget);
  const double tokens = prompt.tokens + rounds * real(service.draft_tokens + 1);
  return real(pool.layout().lanes()) * budget * (rounds + prompt.chunks) / tokens;
}

Time SteadyPrefill::ttft_p99(double utilisation, Count replicas) const {
  const double servers = real(std::min(replicas, kRouterChoices));
  return front_end + long_alone + std::min(1.0, 100 * std::pow(utilisation, servers)) * alone +
         long_wait(utilisation, 1 / rate, variability, servers);
}

SteadyPrefill steady_prefill(const Pool& pool) {
  const Service& service = pool.service();
  const double lanes = real(pool.layout().lanes());
  const double budget = real(pool.token_budget);
  const Prompt prompt = Prompt::mean(service, budget);
  const double fitting = budget * prompt.chunks / prompt.tokens;
  const double count = std::max(
      1.0, std::min(service.software.chunked_prefill ? fitting : std::floor(fitting), real(pool.max_batch) / lanes));
  const double in_pipeline = service.software.pipelines_chunks ? std::min(prompt.chunks, real(pool.layout().pp)) : 1;
  SteadyPrefill prefill{.front_end = tokenizing(pool) + service.software.front_end_latency,
                        .variability = variability_of(service),
                        .in_flight = std::min(real(pool.max_batch), count * lanes)};
  const double at_once = std::min(count * lanes, prefill.in_flight * in_pipeline);
  prefill.cost = pool.iteration(prompt.beside({}, count)) * (prompt.chunks / at_once);
  prefill.rate = 1 / std::max(prefill.cost.total(), tokenizing(pool));
  prefill.alone = prompt.alone(pool);
  prefill.long_alone = service.lengths_vary() ? Prompt::long_one(service, budget).alone(pool) : prefill.alone;
  return prefill;
}

Metrics steady_fleet(const Fleet& fleet, double batch, bool open) {
  const Service& service = fleet.main.service();
  Metrics metrics = steady_replica(fleet.main, batch, open, !fleet.prefill && service.reads_prompts());
  metrics.requests_per_s *= real(fleet.main.replicas());
  if (fleet.prefill) {
    const SteadyPrefill prefill = steady_prefill(*fleet.prefill);
    const Software& reader = fleet.prefill->service().software;
    const Bytes bytes = fleet.cache_of(service.lengths.input);
    const Rate most = prefill.rate * real(fleet.prefill->replicas());
    const Rate carried = std::min(most, 1 / std::max(kInstant, bytes * fleet.kv_transfer->together));
    metrics.overloaded = metrics.requests_per_s > carried;
    metrics.requests_per_s = std::min(metrics.requests_per_s, carried);
    const double utilisation = metrics.requests_per_s / carried;
    const Time sending = bytes * fleet.kv_transfer->alone;
    const Time exposed =
        reader.overlaps_transfer ? std::max(sending - prefill.alone, sending / real(service.stack.layers())) : sending;
    metrics.transfer = exposed + std::ranges::max(fleet.kv_transfer->latencies);
    const Time handing_over =
        metrics.transfer + service.software.handover_latency + (reader.lookahead + 0.5) * metrics.tpot * service.gain();
    metrics.ttft = prefill.front_end + prefill.alone * (1 + utilisation) + handing_over;
    metrics.ttft_p99 = handing_over + (open ? prefill.ttft_p99(utilisation, fleet.prefill->replicas())
                                            : prefill.front_end + prefill.long_alone * (1 + utilisation));
    metrics.prefill_busy = prefill.cost * (metrics.requests_per_s / real(fleet.prefill->replicas()));
  }
  metrics.tokens_per_s = metrics.requests_per_s * service.lengths.output;
  metrics.in_flight = metrics.requests_per_s * metrics.latency(service.lengths.output);
  return metrics;
}

Metrics steady_under_load(const Fleet& fleet, const OfferedLoad& load) {
  constexpr double kNone = 1e-9;
  constexpr double kFine = 1.0002;
  const double most = real(fleet.main.max_batch);
  if (load.rate > Rate{}) {
    const Metrics full = steady_fleet(fleet, most, false);
    const double batch =
        largest_that(kNone, most, [&](double x) { return steady_fleet(fleet, x, true).requests_per_s < load.rate; });
    Metrics metrics = load.rate > full.requests_per_s ? full : steady_fleet(fleet, batch, true);
    metrics.overloaded = load.rate > full.requests_per_s;
    if (metrics.overloaded) return metrics;
    metrics.tokens_per_s *= load.rate / metrics.requests_per_s;
    metrics.requests_per_s = load.rate;
    return metrics;
  }
  const double clients = real(
      load.count == 0 ? load.concurrency : std::min(load.count, load.concurrency > 0 ? load.concurrency : load.count));
  const auto has_clients_for = [&](double batch) {
    const Metrics trial = steady_fleet(fleet, batch, false);
    return !trial.overloaded && trial.in_flight <= clients;
  };
  const double batch = fleet.prefill ? largest_that(1, most, has_clients_for, kFine)
                                     : std::clamp(clients / real(fleet.main.replicas()), 1.0, most);
  Metrics metrics = steady_fleet(fleet, batch, false);
  metrics.overloaded = false;
  const double used = std::min(1.0, clients / metrics.in_flight);
  metrics.requests_per_s *= used;
  metrics.tokens_per_s *= used;
  metrics.busy = metrics.busy * used;
  metrics.delay_first_token(std::max(0.0, clients - metrics.in_flight) / metrics.requests_per_s);
  metrics.in_flight = clients;
  if (load.count > 0) add_opening_burst(fleet, load, clients, metrics);
  return metrics;
}

}  // namespace xhs::runtime::serving
