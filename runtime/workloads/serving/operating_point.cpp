#include "runtime/workloads/serving/operating_point.h"

#include "runtime/workloads/serving/simulation.h"

namespace xhs::runtime::serving {
namespace {

/// The largest x up to `high` that passes, to within 1.5%, searched outwards from `guess`; 0 if `low` fails.
template <class Test>
double largest_near(double low, double guess, double high, bool whole, Test passes) {
  constexpr double kPrecision = 1.015;
  const auto snap = [&](double x) { return std::clamp(whole ? std::round(x) : x, low, high); };
  double good = 0;
  double bad = 0;
  const auto attempt = [&](double x) {
    if (passes(x)) {
      good = x;
    } else {
      bad = x;
    }
  };
  for (double x = snap(guess), step = 1.06; good == 0 || bad == 0; step *= step) {
    attempt(x);
    if (good == high || bad == low) return good;
    const double least_move = whole ? 1 : 0;
    x = snap(bad == 0 ? std::max(x * step, x + least_move) : std::min(x / step, x - least_move));
  }
  while (bad > good * kPrecision && (!whole || bad > good + 1)) attempt(snap(std::sqrt(good * bad)));
  return good;
}

/// The largest closed loop that meets `max_tpot`; failing that, the smallest.
void fill_batches(OperatingPoint& point, double guess) {
  const Service& service = point.fleet.main.pricer->service();
  const OperatingPoint start = point;
  const double most = fullest_loop(start.fleet);
  bool met = false;
  const double found = largest_near(1, service.max_tpot ? guess : most, most, true, [&](double each) {
    const OfferedLoad load = loop_of(start.fleet, each);
    const Metrics metrics = simulate(start.fleet, load);
    const bool passes = !service.max_tpot || at_most(metrics.tpot_p99, *service.max_tpot);
    if (passes || !met) point = {start.fleet, load, metrics, start.limit};
    met |= passes;
    return passes;
  });
  if (found < most) point.limit = Bottleneck::MaxTpot;
  if (found < most && !start.fleet.prefill && !start.fleet.main.pinned_batch)
    point.fleet.main.max_batch = std::max<Count>(1, std::llround(found));
}

OperatingPoint carry_most(OperatingPoint point) {
  const Service& service = point.fleet.main.pricer->service();
  const OperatingPoint estimated = point;
  point.limit = capacity_limit(point.fleet);
  fill_batches(point, estimated.metrics.in_flight / real(point.fleet.main.replicas()));
  if (!service.max_ttft) return point;

  const auto broken_limit = [&](const Metrics& late) {
    return late.ttft_p99 > service.max_ttft ? Bottleneck::MaxTtft : Bottleneck::MaxTpot;
  };
  // Arrivals must stay below what the full loop carries, or the queue would grow.
  constexpr double kStable = 0.98;
  const Rate most = kStable * point.metrics.requests_per_s;
  const OfferedLoad alone{.concurrency = 1};
  const Metrics lone = simulate(point.fleet, alone);
  if (!at_most(lateness(service, lone), 1)) return {point.fleet, alone, lone, broken_limit(lone)};
  const Bottleneck full = point.limit;
  point.load = alone;
  point.metrics = lone;
  const Rate least = std::min(most, lone.requests_per_s / 1000);
  largest_near(least.value, estimated.metrics.requests_per_s.value, most.value, false, [&](double each_second) {
    const Rate rate{each_second};
    const Metrics metrics = simulate(point.fleet, {.rate = rate});
    const bool passes = at_most(lateness(service, metrics), 1);
    if (passes) {
      point.load = {.rate = rate};
      point.metrics = metrics;
    }
    if (passes && rate == most) point.limit = full;
    if (!passes) point.limit = broken_limit(metrics);
    return passes;
  });
  // Near what the full batches carry, it is their queue that breaks `max_ttft`, and what caps them that binds.
  constexpr double kSaturated = 0.9;
  if (point.limit == Bottleneck::MaxTtft && point.load.rate >= kSaturated * most) point.limit = full;
  return point;
}

}  // namespace

OfferedLoad loop_of(const Fleet& fleet, double each) {
  return {.concurrency = std::max<Count>(1, std::llround(each * real(fleet.main.replicas())))};
}

OperatingPoint find_operating_point(OperatingPoint estimated, const OfferedLoad& load) {
  if (asks_for_most(load)) return carry_most(std::move(estimated));
  OperatingPoint point = std::move(estimated);
  const Service& service = point.fleet.main.pricer->service();
  const auto run = [&](OperatingPoint& trial) {
    trial.load = load;
    if (arrives_at_random(load)) {
      trial.metrics = simulate(trial.fleet, loop_of(trial.fleet, fullest_loop(trial.fleet)));
      trial.metrics.overloaded = load.rate >= trial.metrics.requests_per_s;
      if (trial.metrics.overloaded) return;
    }
    trial.metrics = simulate(trial.fleet, load);
  };
  run(point);
  const bool slow = service.max_tpot && !at_most(point.metrics.tpot_p99, *service.max_tpot);
  if (!slow || point.metrics.overloaded || point.fleet.prefill || point.fleet.main.pinned_batch) return point;
  // A smaller batch makes requests wait for their first token rather than for each.
  OperatingPoint capped = point;
  fill_batches(capped, point.metrics.in_flight / real(point.fleet.main.replicas()));
  capped.limit = point.limit;
  run(capped);
  const bool better =
      !capped.metrics.overloaded && lateness(service, capped.metrics) < lateness(service, point.metrics);
  return better ? capped : point;
}

}  // namespace xhs::runtime::serving
