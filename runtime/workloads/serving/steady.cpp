#include "runtime/workloads/serving/steady.h"

#include <algorithm>

namespace xhs::runtime::serving {
namespace {

constexpr Time kInstant{1e-12};  ///< what stands for no time at all where a rate is its inverse

/// A mean prompt as the scheduler cuts it.
struct Prompt {
  double tokens = 0;
  double keys = 0;  ///< that each token sees
  double chunks = 1;

  Prompt(const Service& service, double room) {
    const Lengths& lengths = service.lengths;
    tokens = lengths.input * (1 - lengths.reuse);
    keys = lengths.squared_input / lengths.input * (1 + lengths.reuse) / 2;
    if (service.software.chunked_prefill)
      chunks = std::max(1.0, service.log != nullptr ? tokens / room + 0.5 : tolerant_ceil(tokens / room));
  }

  Batch beside(Batch batch, double count) const {
    batch.chunks = count;
    batch.tokens = count * tokens / chunks;
    batch.pairs = batch.tokens * keys;
    return batch;
  }
};

/// The mean of a function of whole numbers at a fractional one.
template <class Function>
Cost between(double x, Function function) {
  const double low = std::floor(x);
  return x == low ? function(x) : function(low) * (1 - (x - low)) + function(low + 1) * (x - low);
}

struct Lifetime {
  Cost round;                ///< as a decoding request sees it
  Time first;                ///< until its first token
  double prefill_share = 0;  ///< of the time, for prompts
  double decoding = 0;       ///< requests
};

Lifetime mean_lifetime(Pricer& pricer, double batch, double others, bool prefills) {
  const Service& service = pricer.service();
  const Lengths& lengths = service.lengths;
  const double lanes = real(pricer.layout().lanes());
  const double checked = real(service.draft_tokens + 1);
  const double budget = real(pricer.token_budget());
  const double rounds = (lengths.output - 1) / service.gain();
  const Prompt prompt(service, std::max(budget / 8, budget - batch / lanes * checked));
  // Beyond what the budget of tokens can feed, requests wait.
  const double most = prefills ? lanes * budget / (checked + prompt.tokens / std::max(rounds, 1e-3)) : batch;
  const double decoding = std::min(most, prefills ? 1 + others * rounds / (rounds + prompt.chunks) : batch);
  const Batch pure{.decodes = decoding < lanes ? 1 : decoding / lanes + (lanes > 1 ? 0.5 - 0.5 / lanes : 0),
                   .context = lengths.context,
                   .evenness = std::min(1.0, decoding / lanes)};
  const Cost plain = pricer.iteration(pure);
  if (!prefills) return {plain, {}, 0, decoding};

  const auto mixed = [&](double count) {
    if (count == 0) return plain;
    Batch heavy = prompt.beside(pure, std::ceil(count / lanes));
    heavy.evenness = (decoding * checked + count * prompt.tokens / prompt.chunks) /
                     (lanes * (heavy.decodes * checked + heavy.tokens));
    return pricer.iteration(heavy);
  };
  const double chunks = std::min(others, most * (rounds + prompt.chunks) / std::max(rounds, 1e-3)) * prompt.chunks /
                        (rounds + prompt.chunks);
  Lifetime life{between(chunks, mixed), {}, 0, decoding};
  const Cost with_chunk =
      others > 0 ? between(std::max(1.0, chunks), mixed) : pricer.iteration(prompt.beside({.evenness = 1 / lanes}, 1));
  life.first = prompt.chunks * with_chunk.total();
  life.prefill_share = 1 - plain.total() / life.round.total();
  // Those that the budget holds back queue for their first token.
  const double served = decoding * (rounds + prompt.chunks) / std::max(rounds, 1e-3);
  if (decoding == most && batch > served)
    life.first += (batch / served - 1) * (life.first + rounds * life.round.total());
  return life;
}

/// The 99th percentile of the wait for a server with steady service times, by its exponential tail (Kingman, 1961).
Time long_wait(double utilisation, Time service, double burstiness) {
  if (utilisation >= 1) return kForever;
  return std::max(0.0, std::log(100 * utilisation)) * service * burstiness * burstiness / (2 * (1 - utilisation));
}

void fill_memory(const Pricer& pricer, double batch, Metrics& metrics) {
  const Service& service = pricer.service();
  const double each = service.software.reserves_cache || batch <= 1 ? service.lengths.input + service.lengths.output
                                                                    : service.lengths.context;
  const double tokens = std::min(pricer.capacity(), std::max(1.0, batch) * (each + pricer.memory().state_tokens)) /
                        real(pricer.layout().attention_dp());
  metrics.peak_cache = tokens * pricer.memory().token;
  metrics.peak_memory = pricer.memory().peak(metrics.peak_cache);
}

}  // namespace

double requests_that_fit(const Pricer& pricer, bool prompts_only) {
  const Service& service = pricer.service();
  const Lengths& lengths = service.lengths;
  const double page = real(service.software.block_tokens);
  const double prefix = real(service.shared_prefix);
  const double state = pricer.memory().state_tokens;
  const double whole =
      page * tolerant_ceil((lengths.input + (prompts_only ? 1 : lengths.output) - prefix) / page) + state;
  double count = pricer.capacity() / whole;
  if (!service.software.reserves_cache && !prompts_only)
    count = std::max(
        count, (pricer.capacity() - lengths.output) / (lengths.context - prefix + lengths.output / 20 + page + state));
  return std::max(1.0, count);
}

Metrics steady_replica(Pricer& pricer, double batch, bool open, bool prefills) {
  const Service& service = pricer.service();
  const Lengths& lengths = service.lengths;
  // A request in a closed loop meets the others; a random arrival meets the mean.
  const double others = open ? batch : std::max(0.0, batch - 1);
  const Lifetime life = mean_lifetime(pricer, 1 + others, others, prefills);
  Metrics metrics{.ttft = life.first, .tpot = lengths.output > 1 ? life.round.total() / service.gain() : Time{}};
  metrics.ttft_p99 = metrics.ttft * std::max(1.0, lengths.long_input / lengths.input);
  metrics.tpot_p99 = metrics.tpot;
  if (open) {
    const double busy_others = others + 2 * service.burstiness * std::sqrt(others);
    if (metrics.tpot > Time{})
      metrics.tpot_p99 = mean_lifetime(pricer, 1 + busy_others, busy_others, prefills).round.total() / service.gain();
    metrics.ttft_p99 += life.round.total() + long_wait(life.prefill_share, life.first, service.burstiness) / 2;
  }
  metrics.in_flight = batch;
  metrics.requests_per_s = batch / std::max(kInstant, metrics.latency(lengths.output));
  metrics.tokens_per_s = metrics.requests_per_s * lengths.output;
  metrics.hit_rate = lengths.reuse;
  metrics.busy = life.round * ((open ? -std::expm1(-batch) : 1) / life.round.total());
  fill_memory(pricer, batch, metrics);
  return metrics;
}

Time SteadyPrefill::ttft_p99(double utilisation, double burstiness) const {
  return long_alone + std::min(1.0, 100 * utilisation) * alone + long_wait(utilisation, 1 / rate, burstiness);
}

SteadyPrefill steady_prefill(Pricer& pricer, Count max_batch) {
  const Service& service = pricer.service();
  const double lanes = real(pricer.layout().lanes());
  const double budget = real(pricer.token_budget());
  const Prompt prompt(service, budget);
  const double count =
      std::max(1.0, std::min(std::floor(budget * prompt.chunks / prompt.tokens), real(max_batch) / lanes));
  SteadyPrefill prefill{.in_flight = std::min(real(max_batch), count * lanes)};
  prefill.cost = pricer.iteration(prompt.beside({}, count)) * (prompt.chunks / prefill.in_flight);
  prefill.rate = 1 / prefill.cost.total();
  prefill.alone = prompt.chunks * pricer.iteration(prompt.beside({.evenness = 1 / lanes}, 1)).total();
  prefill.long_alone = prefill.alone * std::max(1.0, service.lengths.long_input / service.lengths.input);
  return prefill;
}

Metrics steady_fleet(const Fleet& fleet, double batch, bool open) {
  const Service& service = fleet.main.pricer->service();
  Metrics metrics = steady_replica(*fleet.main.pricer, batch, open, !fleet.prefill);
  metrics.requests_per_s *= real(fleet.main.replicas());
  if (fleet.prefill) {
    const SteadyPrefill prefill = steady_prefill(*fleet.prefill->pricer, fleet.prefill->max_batch);
    const Bytes bytes = fleet.main.pricer->kept_bytes(service.lengths.input);
    const Rate most = prefill.rate * real(fleet.prefill->replicas());
    const Rate carried = std::min(most, 1 / std::max(kInstant, bytes * fleet.kv_transfer->together));
    metrics.overloaded = metrics.requests_per_s > carried;
    metrics.requests_per_s = std::min(metrics.requests_per_s, carried);
    const double utilisation = metrics.requests_per_s / carried;
    metrics.transfer = bytes * fleet.kv_transfer->alone + std::ranges::max(fleet.kv_transfer->latencies);
    metrics.ttft = prefill.alone * (1 + utilisation) + metrics.transfer;
    metrics.ttft_p99 =
        (open ? prefill.ttft_p99(utilisation, service.burstiness) : prefill.long_alone * (1 + utilisation)) +
        metrics.transfer;
    metrics.prefill_busy = prefill.cost * (metrics.requests_per_s / real(fleet.prefill->replicas()));
  }
  metrics.tokens_per_s = metrics.requests_per_s * service.lengths.output;
  metrics.in_flight = metrics.requests_per_s * metrics.latency(service.lengths.output);
  return metrics;
}

Metrics steady_under_load(const Fleet& fleet, const OfferedLoad& load) {
  constexpr double kNone = 1e-9;
  const double most = real(fleet.main.max_batch);
  if (load.concurrency == 0) {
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
  const double clients = real(load.concurrency);
  const auto has_clients_for = [&](double batch) {
    const Metrics trial = steady_fleet(fleet, batch, false);
    return !trial.overloaded && trial.in_flight <= clients;
  };
  const double batch = fleet.prefill ? largest_that(1, most, has_clients_for)
                                     : std::clamp(clients / real(fleet.main.replicas()), 1.0, most);
  Metrics metrics = steady_fleet(fleet, batch, false);
  metrics.overloaded = false;
  const double used = std::min(1.0, clients / metrics.in_flight);
  metrics.requests_per_s *= used;
  metrics.tokens_per_s *= used;
  metrics.busy = metrics.busy * used;
  const Time queued = std::max(0.0, clients - metrics.in_flight) / metrics.requests_per_s;
  metrics.ttft += queued;
  metrics.ttft_p99 += queued;
  metrics.in_flight = clients;
  return metrics;
}

}  // namespace xhs::runtime::serving
