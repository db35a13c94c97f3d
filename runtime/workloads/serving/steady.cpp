#include "runtime/workloads/serving/steady.h"

#include <limits>

namespace xhs::runtime::serving {
namespace {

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

struct Life {
  Cost round;  ///< as a decoding request sees it
  double first = 0;
  double prefill_share = 0;  ///< of the time, for prompts
  double decoding = 0;       ///< requests
};

Life live(Pricer& pricer, double batch, double others, bool prefills) {
  const Service& service = pricer.service();
  const Lengths& lengths = service.lengths;
  const double lanes = real(pricer.layout().lanes());
  const double checked = real(service.draft_tokens + 1);
  const double budget = service.software.token_budget;
  const double rounds = (lengths.output - 1) / service.gain();
  const Prompt prompt(service, std::max(budget / 8, budget - batch / lanes * checked));
  // Beyond what the budget of tokens can feed, requests wait.
  const double most = prefills ? lanes * budget / (checked + prompt.tokens / std::max(rounds, 1e-3)) : batch;
  const double decoding = std::min(most, prefills ? 1 + others * rounds / (rounds + prompt.chunks) : batch);
  const Batch pure{.decodes = decoding < lanes ? 1 : decoding / lanes + (lanes > 1 ? 0.5 - 0.5 / lanes : 0),
                   .context = lengths.context,
                   .evenness = std::min(1.0, decoding / lanes)};
  const Cost plain = pricer.iteration(pure);
  if (!prefills) return {plain, 0, 0, decoding};

  const auto mixed = [&](double count) {
    if (count == 0) return plain;
    Batch heavy = prompt.beside(pure, std::ceil(count / lanes));
    heavy.evenness = (decoding * checked + count * prompt.tokens / prompt.chunks) /
                     (lanes * (heavy.decodes * checked + heavy.tokens));
    return pricer.iteration(heavy);
  };
  const double chunks = std::min(others, most * (rounds + prompt.chunks) / std::max(rounds, 1e-3)) * prompt.chunks /
                        (rounds + prompt.chunks);
  Life life{between(chunks, mixed), 0, 0, decoding};
  life.first = prompt.chunks * (others > 0 ? between(std::max(1.0, chunks), mixed)
                                           : pricer.iteration(prompt.beside({.evenness = 1 / lanes}, 1)))
                                   .total();
  life.prefill_share = 1 - plain.total() / life.round.total();
  // Those that the budget holds back queue for their first token.
  const double served = decoding * (rounds + prompt.chunks) / std::max(rounds, 1e-3);
  if (decoding == most && batch > served)
    life.first += (batch / served - 1) * (life.first + rounds * life.round.total());
  return life;
}

/// The 99th percentile of the wait for a server with steady service times, by its exponential tail (Kingman, 1961).
double long_wait(double utilisation, double service, double burstiness) {
  if (utilisation >= 1) return std::numeric_limits<double>::infinity();
  return std::max(0.0, std::log(100 * utilisation)) * service * burstiness * burstiness / (2 * (1 - utilisation));
}

void fill_memory(const Pricer& pricer, double batch, Measure& measure) {
  const Service& service = pricer.service();
  const double each = service.software.reserves_cache || batch <= 1 ? service.lengths.input + service.lengths.output
                                                                    : service.lengths.context;
  const double tokens = std::min(pricer.capacity(), std::max(1.0, batch) * each) / real(pricer.layout().copies());
  measure.peak_cache = tokens * pricer.memory().token;
  measure.peak_memory = pricer.memory().weights + pricer.memory().workspace + measure.peak_cache;
}

}  // namespace

double requests_that_fit(const Pricer& pricer, bool prompts_only) {
  const Service& service = pricer.service();
  const Lengths& lengths = service.lengths;
  const double page = service.software.block_tokens;
  const double prefix = real(service.shared_prefix);
  const double whole = page * tolerant_ceil((lengths.input + (prompts_only ? 1 : lengths.output) - prefix) / page);
  double count = pricer.capacity() / whole;
  if (!service.software.reserves_cache && !prompts_only)
    count =
        std::max(count, (pricer.capacity() - lengths.output) / (lengths.context - prefix + lengths.output / 20 + page));
  return std::max(1.0, count);
}

Measure steady_replica(Pricer& pricer, double batch, bool open, bool prefills) {
  const Service& service = pricer.service();
  const Lengths& lengths = service.lengths;
  // A request in a closed loop meets the others; a random arrival meets the mean.
  const double others = open ? batch : std::max(0.0, batch - 1);
  const Life life = live(pricer, 1 + others, others, prefills);
  Measure measure{.ttft = life.first, .tpot = lengths.output > 1 ? life.round.total() / service.gain() : 0};
  measure.ttft_p99 = measure.ttft * std::max(1.0, lengths.long_input / lengths.input);
  measure.tpot_p99 = measure.tpot;
  if (open) {
    const double crowd = others + 2 * service.burstiness * std::sqrt(others);
    if (measure.tpot > 0) measure.tpot_p99 = live(pricer, 1 + crowd, crowd, prefills).round.total() / service.gain();
    measure.ttft_p99 += life.round.total() + long_wait(life.prefill_share, life.first, service.burstiness) / 2;
  }
  measure.in_flight = batch;
  measure.requests_per_s = batch / std::max(1e-12, measure.ttft + (lengths.output - 1) * measure.tpot);
  measure.tokens_per_s = measure.requests_per_s * lengths.output;
  measure.hit_rate = lengths.reuse;
  measure.busy = life.round * ((open ? -std::expm1(-batch) : 1) / life.round.total());
  fill_memory(pricer, batch, measure);
  return measure;
}

double Reading::ttft_p99(double utilisation, double burstiness) const {
  return long_alone + std::min(1.0, 100 * utilisation) * alone + long_wait(utilisation, 1 / rate, burstiness);
}

Reading steady_reading(Pricer& pricer, Count max_batch) {
  const Service& service = pricer.service();
  const double lanes = real(pricer.layout().lanes());
  const double budget = service.software.token_budget;
  const Prompt prompt(service, budget);
  const double count =
      std::max(1.0, std::min(std::floor(budget * prompt.chunks / prompt.tokens), real(max_batch) / lanes));
  Reading reading{.in_flight = std::min(real(max_batch), count * lanes)};
  reading.cost = pricer.iteration(prompt.beside({}, count)) * (prompt.chunks / reading.in_flight);
  reading.rate = 1 / reading.cost.total();
  reading.alone = prompt.chunks * pricer.iteration(prompt.beside({.evenness = 1 / lanes}, 1)).total();
  reading.long_alone = reading.alone * std::max(1.0, service.lengths.long_input / service.lengths.input);
  return reading;
}

Measure steady_fleet(const Fleet& fleet, double batch, bool open) {
  const Service& service = fleet.main.pricer->service();
  Measure measure = steady_replica(*fleet.main.pricer, batch, open, !fleet.prefill);
  measure.requests_per_s *= real(fleet.main.replicas());
  if (fleet.prefill) {
    const Reading reading = steady_reading(*fleet.prefill->pricer, fleet.prefill->max_batch);
    const double bytes = service.cache_bytes(service.lengths.input).value;
    const double most = reading.rate * real(fleet.prefill->replicas());
    const double carried = std::min(most, 1 / std::max(1e-12, bytes * fleet.handover->together));
    measure.overloaded = measure.requests_per_s > carried;
    measure.requests_per_s = std::min(measure.requests_per_s, carried);
    const double utilisation = measure.requests_per_s / carried;
    measure.transfer = bytes * fleet.handover->alone + std::ranges::max(fleet.handover->latencies);
    measure.ttft = reading.alone * (1 + utilisation) + measure.transfer;
    measure.ttft_p99 =
        (open ? reading.ttft_p99(utilisation, service.burstiness) : reading.long_alone * (1 + utilisation)) +
        measure.transfer;
    measure.prefill_busy = reading.cost * (measure.requests_per_s / real(fleet.prefill->replicas()));
  }
  measure.tokens_per_s = measure.requests_per_s * service.lengths.output;
  measure.in_flight = measure.requests_per_s * (measure.ttft + (service.lengths.output - 1) * measure.tpot);
  return measure;
}

Measure steady_offer(const Fleet& fleet, const Offer& offer) {
  constexpr double kNone = 1e-9;
  const double most = real(fleet.main.max_batch);
  if (offer.concurrency == 0) {
    const Measure full = steady_fleet(fleet, most, false);
    const double batch =
        largest_that(kNone, most, [&](double x) { return steady_fleet(fleet, x, true).requests_per_s < offer.rate; });
    Measure measure = offer.rate > full.requests_per_s ? full : steady_fleet(fleet, batch, true);
    measure.overloaded = offer.rate > full.requests_per_s;
    if (measure.overloaded) return measure;
    measure.tokens_per_s *= offer.rate / measure.requests_per_s;
    measure.requests_per_s = offer.rate;
    return measure;
  }
  const double clients = real(offer.concurrency);
  const double batch = !fleet.prefill ? std::clamp(clients / real(fleet.main.replicas()), 1.0, most)
                                      : largest_that(1, most, [&](double x) {
                                          const Measure trial = steady_fleet(fleet, x, false);
                                          return !trial.overloaded && trial.in_flight <= clients;
                                        });
  Measure measure = steady_fleet(fleet, batch, false);
  measure.overloaded = false;
  const double used = std::min(1.0, clients / measure.in_flight);
  measure.requests_per_s *= used;
  measure.tokens_per_s *= used;
  measure.busy = measure.busy * used;
  const double queued = std::max(0.0, clients - measure.in_flight) / measure.requests_per_s;
  measure.ttft += queued;
  measure.ttft_p99 += queued;
  measure.in_flight = clients;
  return measure;
}

}  // namespace xhs::runtime::serving
