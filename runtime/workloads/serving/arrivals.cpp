#include "runtime/workloads/serving/arrivals.h"

namespace xhs::runtime::serving {
namespace {

/// A conversation that is away for longer is taken to find nothing in any cache.
constexpr Count kLongestWarmUp = 1'000'000;
constexpr double kEven = 1e-3;  ///< a burstiness below this is none

}  // namespace

// NOLINTNEXTLINE(bugprone-random-generator-seed): every run is to see the same arrivals
Arrivals::Arrivals(const Service& service, const OfferedLoad& load, double in_flight)
    : service_(service), load_(load), gaps_(1 / std::pow(std::max(kEven, service.burstiness), 2)) {
  constexpr Count kFewestToWarm = 100;
  if (load.recorded) {
    const Count all = count_of(service.log->entries);
    rows_ = load.most > 0 ? std::min(load.most, all) : all;
    const Rate logged = real(all) * load.share / Time{std::max(1e-6, service.log->span())};
    time_scale_ = logged / load.rate;
    const Count own = std::llround(std::ceil(real(rows_) * load.share));
    warm_up_ = own < kFewestToWarm ? 0 : own / 20;
    samples_ = own - warm_up_;
    return;
  }
  const bool judged = arrives_at_random(load) && service.has_limits();
  const Count least = load.samples > 0 ? load.samples : judged ? service.samples_under_limits : service.samples;
  if (load.concurrency > 0) next_time_ = kForever;
  if (load.count > 0) {
    samples_ = load.count;
  } else if (load.concurrency > 0) {
    warm_up_ = 2 * load.concurrency;
    samples_ = load.concurrency * std::max<Count>(2, ceil_div(least, load.concurrency));
  } else {
    // A queue near its capacity takes several lifetimes to fill, and bursts take many more requests to average out.
    warm_up_ = std::min(least, service.samples) / 10 + std::llround(4 * in_flight);
    samples_ = std::llround(
        std::max(std::max(real(least), real(std::min(least, service.samples)) * service.burstiness), 8 * in_flight));
  }
}

Count Arrivals::draw_length(double mean) {
  const Count reach = reach_of(mean, service_.length_spread);
  return std::llround(mean) + (reach > 0 ? static_cast<Count>(random_lengths_() % (2 * reach + 1)) - reach : 0);
}

/// An arrival is the next turn of the conversation that has thought longest, if any has thought enough, and else a new
/// one. So the conversations become as many as the load needs. A steady state begins with them at every turn.
void Arrivals::take_turn(Query& query, Time now) {
  const RequestLog& log = *service_.log;
  if (!thinking_.empty() && thinking_.front().until <= now) {
    query.conversation = thinking_.front().conversation;
    query.row = thinking_.front().row;
    query.home = thinking_.front().home;
    thinking_.pop_front();
    any_returned_ = true;
    return;
  }
  const Count turn = any_returned_ || load_.is_finite() ? 0 : conversations_ % log.turns;
  query.row = conversations_ * log.turns % count_of(log.entries) + turn;
  query.conversation = ++conversations_;
  if (turn > 0 && drawn_ < kLongestWarmUp)
    query.history = log.entries[query.row - 1].input + log.entries[query.row - 1].output;
}

void Arrivals::answered(const Query& query, Time now) {
  if (query.conversation != 0 && (query.row + 1) % service_.turns() != 0)
    thinking_.push_back({now + service_.think_time, query.conversation, query.row + 1, query.home});
}

void Arrivals::draw(Query& query, Time now) {
  // Caches are warm once conversations have come back to them.
  const bool converses = service_.turns() > 1;
  if (converses && !load_.is_finite() && drawn_ == warm_up_ && drawn_ < kLongestWarmUp && now < 2 * service_.think_time)
    ++warm_up_;
  query = {.number = drawn_++,
           .input = draw_length(service_.lengths.input),
           .output = draw_length(service_.lengths.output),
           .turn = query.turn};
  if (const RequestLog* log = service_.log.get()) {
    if (converses) take_turn(query, now);
    const RequestLog::Entry& entry = log->entries[converses ? query.row : row_ % count_of(log->entries)];
    query.input = entry.input;
    query.output = service_.only_phase == AttentionPhase::Prefill ? 1 : entry.output;
    query.blocks = std::span(log->blocks).subspan(entry.first_block, entry.block_count);
    query.salt = converses ? 0 : row_ / count_of(log->entries);
  }
  if (load_.first_tokens_only) query.output = 1;
  // The first clients of a closed loop leave at even intervals, as they would after a long time.
  if (query.number < load_.concurrency && load_.count == 0 && !service_.static_batches)
    query.output = ceil_div(query.output * (query.number + 1), load_.concurrency);
  query.missing = query.input;
  if (!service_.reads_prompts()) {  // its first token came with its cache
    query.missing = 0;
    query.cached = query.input;
    query.generated = 1;
    query.output = std::max<Count>(2, query.output);
  }

  if (load_.recorded) {
    row_ = std::min<Count>(std::llround(tolerant_floor(real(drawn_) / load_.share)), rows_ - 1);
    const bool more = drawn_ < warm_up_ + samples_;
    next_time_ = more ? time_scale_ * Time{service_.log->entries[row_].arrival} : kForever;
    return;
  }
  ++row_;
  if (load_.concurrency > 0) return;
  const double mean_gaps = service_.burstiness < kEven ? 1 : gaps_(random_) / gaps_.alpha();
  next_time_ = exhausted() ? kForever : next_time_ + mean_gaps / load_.rate;
}

}  // namespace xhs::runtime::serving
