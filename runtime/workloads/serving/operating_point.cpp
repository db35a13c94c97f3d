#include "runtime/workloads/serving/operating_point.h"

#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime::serving {
namespace {

/// Arrivals must stay below what the full loop carries, or the queue would grow.
constexpr double kStable = 0.98;

enum class Verdict : std::uint8_t { Passes, Fails, Hopeless };

/// The loads that are tried do not depend on the limits, so a looser limit never carries less.
struct Grid {
  double step = 1.01;
  bool whole = false;

  double snap(double x) const {
    const double on_grid = std::pow(step, std::round(std::log(x) / std::log(step)));
    return !whole ? on_grid : std::round(x < 1 / (step - 1) ? x : on_grid);
  }
  double next(double x, double factor) const {
    const double least_move = whole ? 1 : 0;
    return snap(factor > 1 ? std::max(x * factor, x + least_move)
                           : std::max(1e-300, std::min(x * factor, x - least_move)));
  }
};

/// The largest x up to `high` that passes, searched outwards from `guess`; 0 if `low` fails or the search is hopeless.
template <class Test>
double largest_near(const Grid& grid, double low, double guess, double high, Test test) {
  double good = 0;
  double bad = 0;
  const auto attempt = [&](double x) {
    const Verdict verdict = test(x);
    (verdict == Verdict::Passes ? good : bad) = x;
    return verdict != Verdict::Hopeless;
  };
  double x = std::clamp(guess >= high ? high : grid.snap(std::max(guess, low)), low, high);
  for (double factor = std::pow(grid.step, 4); good == 0 || bad == 0; factor *= factor) {
    if (!attempt(x) || good == high || bad == low) return good;
    x = std::clamp(bad == 0 ? grid.next(x, factor) : grid.next(x, 1 / factor), low, high);
  }
  while (true) {
    x = grid.snap(std::sqrt(good * bad));
    const bool lies_between = x > good * (1 + kTolerance) && x < bad * (1 - kTolerance);
    if (!lies_between || !attempt(x)) break;
  }
  return good;
}

/// With some to spare, for unequal requests and for those in the front end.
double saturating_loop(const Pool& pool) {
  constexpr double kToSpare = 1.25;
  if (pool.pinned_batch) return real(pool.max_batch);
  const double fed = std::min(real(pool.max_batch), fed_requests(pool));
  const Software& software = pool.service().software;
  const Metrics full = steady_replica(pool, fed, false, pool.service().reads_prompts());
  const double on_their_way =
      full.requests_per_s * (software.front_end_latency + (software.lookahead + software.admit_wait) * full.tpot);
  return std::ceil(kToSpare * (fed + on_their_way) +
                   2 * real(pool.layout().lanes()) * (1 + std::sqrt(fed) * (pool.service().lengths_vary() ? 1 : 0)));
}

Bottleneck capacity_limit(const Fleet& fleet) {
  if (!fleet.prefill && saturating_loop(fleet.main) < real(fleet.main.max_batch))
    return fleet.main.service().max_tpot ? Bottleneck::MaxTpot : Bottleneck::MaxBatch;
  if (const Metrics full = steady_fleet(fleet, real(fleet.main.max_batch), false); full.overloaded)
    return full.prefill_busy.total() > 0.99 ? Bottleneck::Prefill : Bottleneck::KvTransfer;
  return fleet.main.pinned_batch || fleet.main.max_batch == fleet.main.engine_batch() ? Bottleneck::MaxBatch
                                                                                      : Bottleneck::KvCache;
}

class LoadSearch {
 public:
  LoadSearch(OperatingPoint estimated, Rate to_beat, Count samples)
      : point_(std::move(estimated)), service_(point_.fleet.main.service()), to_beat_(to_beat), samples_(samples) {}

  OperatingPoint carry_most() {
    const Metrics estimate = point_.metrics;
    point_.limit = capacity_limit(point_.fleet);
    const Rate needed = to_beat_ / service_.lengths.output;
    // A smaller batch would only make requests wait longer for their first token.
    if (service_.max_ttft && needed > Rate{}) {
      const Metrics uncapped = run(point_.fleet, {.rate = needed, .gives_up = true});
      if (!at_most(uncapped.ttft_p99 / *service_.max_ttft, 1)) return beaten();
    }
    fill_batches(point_, estimate.in_flight / real(point_.fleet.main.replicas()));
    if (service_.max_ttft) find_rate(estimate.requests_per_s, needed);
    return finished();
  }

  OperatingPoint carry(const OfferedLoad& load) {
    const auto offer = [&](OperatingPoint& trial) {
      trial.load = load;
      if (arrives_at_random(load) && !load.is_finite()) {
        trial.metrics = run(trial.fleet, loop_of(trial.fleet, fullest_loop(trial.fleet)));
        trial.metrics.overloaded = load.rate >= trial.metrics.requests_per_s;
        if (trial.metrics.overloaded) return;
      }
      trial.metrics = run(trial.fleet, load);
    };
    offer(point_);
    const bool slow = service_.max_tpot && !at_most(point_.metrics.tpot_p99, *service_.max_tpot);
    if (!slow || point_.metrics.overloaded || point_.fleet.main.pinned_batch) return finished();
    // A smaller batch makes requests wait for their first token rather than for each, so it is no help where the first
    // is already the later.
    if (service_.max_ttft &&
        point_.metrics.ttft_p99 / *service_.max_ttft >= point_.metrics.tpot_p99 / *service_.max_tpot)
      return finished();
    OperatingPoint capped = point_;
    fill_batches(capped, point_.metrics.in_flight / real(point_.fleet.main.replicas()));
    capped.limit = point_.limit;
    offer(capped);
    if (!capped.metrics.overloaded && lateness(service_, capped.metrics) < lateness(service_, point_.metrics))
      point_ = capped;
    return finished();
  }

 private:
  Metrics run(const Fleet& fleet, OfferedLoad load) {
    if (load.samples == 0) load.samples = samples_;
    Metrics metrics = simulate(fleet, load);
    work_ += metrics.work;
    return metrics;
  }

  OperatingPoint finished() {
    point_.metrics.work = work_;
    return std::move(point_);
  }

  OperatingPoint beaten() {
    point_.metrics.tokens_per_s = {};
    return finished();
  }

  /// The largest closed loop that meets `max_tpot`; failing that, the smallest.
  void fill_batches(OperatingPoint& point, double guess) {
    const OperatingPoint start = point;
    const double most = fullest_loop(start.fleet);
    bool met = false;
    const double found = largest_near({.whole = true}, 1, service_.max_tpot ? guess : most, most, [&](double each) {
      const OfferedLoad load = loop_of(start.fleet, each);
      const Metrics metrics = run(start.fleet, load);
      const bool passes = !service_.max_tpot || at_most(metrics.tpot_p99, *service_.max_tpot);
      if (passes || !met) point = {start.fleet, load, metrics, start.limit, start.bound};
      met |= passes;
      return passes ? Verdict::Passes : metrics.tokens_per_s < to_beat_ ? Verdict::Hopeless : Verdict::Fails;
    });
    if (found < most) point.limit = Bottleneck::MaxTpot;
    if (found < most && !start.fleet.main.pinned_batch)
      point.fleet.main.max_batch = std::clamp<Count>(std::llround(found), 1, start.fleet.main.max_batch);
  }

  Bottleneck broken_limit(const Metrics& late) const {
    return late.ttft_p99 > service_.max_ttft ? Bottleneck::MaxTtft : Bottleneck::MaxTpot;
  }

  /// From the fullest closed loop, which `point_` holds, to the most random arrivals that meet both limits.
  void find_rate(Rate guess, Rate needed) {
    constexpr double kSaturated = 0.9;
    constexpr Count kLoneSamples = 500;
    const Rate most = kStable * point_.metrics.requests_per_s;
    const Bottleneck full = point_.limit;
    point_.load = {.concurrency = 1, .samples = std::min(kLoneSamples, service_.samples)};
    point_.metrics = run(point_.fleet, point_.load);
    if (!meets_limits(service_, point_.metrics)) point_.limit = broken_limit(point_.metrics);
    if (!meets_limits(service_, point_.metrics) || most < needed) return;
    const Rate least = std::min(most, std::max(needed, point_.metrics.requests_per_s / 1000));
    largest_near({}, least.value, needed > Rate{} ? needed.value : guess.value, most.value, [&](double each_second) {
      const Rate rate{each_second};
      const Metrics metrics = run(point_.fleet, {.rate = rate, .gives_up = true});
      if (!meets_limits(service_, metrics)) {
        point_.limit = broken_limit(metrics);
        return Verdict::Fails;
      }
      point_.load = {.rate = rate};
      point_.metrics = metrics;
      if (rate == most) point_.limit = full;
      return Verdict::Passes;
    });
    // Near what the full batches carry, it is their queue that breaks `max_ttft`, and what caps them that binds.
    if (point_.limit == Bottleneck::MaxTtft && point_.load.rate >= kSaturated * most) point_.limit = full;
  }

  OperatingPoint point_;
  const Service& service_;
  Rate to_beat_;
  Count samples_;
  Count work_ = 0;
};

/// Limits are loosened a little, for the error of the closed form.
Rate bound_of(const Fleet& fleet) {
  constexpr double kSlack = 1.04;
  const Service& service = fleet.main.service();
  if (service.max_ttft && service.reads_prompts()) {
    const SteadyPrefill prefill = steady_prefill(fleet.reading());
    const double hits = service.log != nullptr ? 1 - service.lengths.reuse : 1;
    if (prefill.front_end + hits * prefill.long_alone > kSlack * *service.max_ttft) return {};
  }
  const auto holds = [&](double batch) {
    return !service.max_tpot || steady_fleet(fleet, batch, false).tpot <= kSlack * *service.max_tpot;
  };
  return holds(1) ? steady_fleet(fleet, largest_that(1, real(fleet.main.max_batch), holds), false).tokens_per_s
                  : Rate{};
}

}  // namespace

double lateness(const Service& service, const Metrics& metrics) {
  return std::max(service.max_ttft ? metrics.ttft_p99 / *service.max_ttft : 0,
                  service.max_tpot ? metrics.tpot_p99 / *service.max_tpot : 0);
}

OfferedLoad loop_of(const Fleet& fleet, double each) {
  return {.concurrency = std::max<Count>(1, std::llround(each * real(fleet.main.replicas())))};
}

/// With pools, some more are on their way to the batches.
double fullest_loop(const Fleet& fleet) {
  const double most = real(fleet.main.max_batch);
  if (!fleet.prefill) return std::min(most, saturating_loop(fleet.main));
  const double batch = largest_that(1, most, [&](double x) { return !steady_fleet(fleet, x, false).overloaded; });
  const SteadyPrefill prefill = steady_prefill(*fleet.prefill);
  const Metrics full = steady_fleet(fleet, batch, false);
  const double on_their_way =
      2 * prefill.in_flight * real(fleet.prefill->replicas()) + full.requests_per_s * (full.ttft - 2 * prefill.alone);
  return std::ceil(std::min(most, 1.25 * batch) + std::max(0.0, on_their_way) / real(fleet.main.replicas()));
}

OperatingPoint estimate_operating_point(const Fleet& fleet, const OfferedLoad& load) {
  const Service& service = fleet.main.service();
  if (!seeks_load(load)) {
    const Metrics metrics = steady_under_load(fleet, load);
    const bool fills = asks_for_most(load) && load.count > fleet.main.replicas() * fleet.main.max_batch;
    return {fleet, load, metrics, fills ? capacity_limit(fleet) : Bottleneck::Load, metrics.tokens_per_s};
  }
  const double most = fleet.prefill ? real(fleet.main.max_batch) : fullest_loop(fleet);
  const double batch = largest_that(1, most, [&](double x) {
    const Metrics closed = steady_fleet(fleet, x, false);
    return !closed.overloaded && (!service.max_tpot || closed.tpot_p99 <= *service.max_tpot);
  });
  OperatingPoint point{fleet, loop_of(fleet, batch), steady_fleet(fleet, batch, false), capacity_limit(fleet),
                       bound_of(fleet)};
  point.metrics.overloaded = false;
  if (service.max_tpot && batch < most && point.metrics.tpot_p99 > 0.98 * *service.max_tpot)
    point.limit = Bottleneck::MaxTpot;
  if (!service.max_ttft) return point;
  const double open = largest_that(1e-4, batch, [&](double x) {
    const Metrics trial = steady_fleet(fleet, x, true);
    return meets_limits(service, trial) && x + service.burstiness * std::sqrt(x) / 2 <= std::max(1.0, most);
  });
  point.metrics = steady_fleet(fleet, open, true);
  point.load = {.rate = point.metrics.requests_per_s};
  if (point.metrics.ttft_p99 > 0.95 * *service.max_ttft) point.limit = Bottleneck::MaxTtft;
  return point;
}

OperatingPoint find_operating_point(OperatingPoint estimated, const OfferedLoad& load, Rate to_beat) {
  LoadSearch search(std::move(estimated), seeks_load(load) ? to_beat : Rate{}, load.samples);
  return seeks_load(load) ? search.carry_most() : search.carry(load);
}

Rate simulated_prefill_rate(const Pool& pool, Count replicas, Rate guess) {
  constexpr Count kSamples = 1500;
  const Service& service = pool.service();
  Fleet alone{pool};
  alone.main.devices.resize(replicas * pool.layout().width(), pool.devices.front());
  const Count full = std::llround(std::ceil(2 * steady_prefill(pool).in_flight)) * replicas;
  const Rate most =
      simulate(alone, {.concurrency = full, .samples = kSamples / 3, .first_tokens_only = true}).requests_per_s;
  if (!service.max_ttft) return most / real(replicas);
  const double found = largest_near(
      {.step = 1.03}, most.value / 1000, guess.value * real(replicas), kStable * most.value, [&](double rate) {
        const Metrics metrics =
            simulate(alone, {.rate = {rate}, .samples = kSamples, .first_tokens_only = true, .gives_up = true});
        return metrics.ttft_p99 + service.software.handover_latency <= *service.max_ttft ? Verdict::Passes
                                                                                         : Verdict::Fails;
      });
  return {found / real(replicas)};
}

}  // namespace xhs::runtime::serving
