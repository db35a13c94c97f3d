#include "runtime/workloads/serving/operation.h"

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
  for (double x = snap(guess), step = 1.06; good == 0 || bad == 0; step *= step) {
    (passes(x) ? good : bad) = x;
    if (good == high || bad == low) return good;
    x = bad == 0 ? snap(std::max(x * step, whole ? x + 1 : 0)) : snap(std::min(x / step, whole ? x - 1 : x));
  }
  while (bad > good * kPrecision && (!whole || bad > good + 1)) {
    const double x = snap(std::sqrt(good * bad));
    (passes(x) ? good : bad) = x;
  }
  return good;
}

/// The largest closed loop that meets `max_tpot`; failing that, the smallest.
void fill_batches(Operation& operation, double guess) {
  const Service& service = operation.fleet.main.pricer->service();
  const Operation start = operation;
  const double most = fullest_loop(start.fleet);
  bool met = false;
  const double found = largest_near(1, service.max_tpot ? guess : most, most, true, [&](double each) {
    const Offer offer = loop_of(start.fleet, each);
    const Measure measure = simulate(start.fleet, offer);
    const bool passes = !service.max_tpot || at_most(measure.tpot_p99, service.max_tpot->value);
    if (passes || !met) operation = {start.fleet, offer, measure, start.limit};
    met |= passes;
    return passes;
  });
  if (found < most) operation.limit = "max_tpot";
  if (found < most && !start.fleet.prefill && !start.fleet.main.pinned_batch)
    operation.fleet.main.max_batch = std::max<Count>(1, std::llround(found));
}

Operation carry_most(Operation operation) {
  const Service& service = operation.fleet.main.pricer->service();
  const Operation estimated = operation;
  operation.limit = capacity_limit(operation.fleet);
  fill_batches(operation, estimated.measure.in_flight / real(operation.fleet.main.replicas()));
  if (!service.max_ttft) return operation;

  // Arrivals must stay below what the full loop carries, or the queue would grow.
  constexpr double kStable = 0.98;
  const double most = kStable * operation.measure.requests_per_s;
  const Offer alone{.concurrency = 1};
  const Measure lone = simulate(operation.fleet, alone);
  if (!at_most(lateness(service, lone), 1)) return {operation.fleet, alone, lone, "latency"};
  const std::string_view full = operation.limit;
  operation.offer = alone;
  operation.measure = lone;
  const double least = std::min(most, lone.requests_per_s / 1000);
  largest_near(least, estimated.measure.requests_per_s, most, false, [&](double rate) {
    const Measure measure = simulate(operation.fleet, {.rate = rate});
    const bool passes = at_most(lateness(service, measure), 1);
    if (passes) {
      operation.offer = {.rate = rate};
      operation.measure = measure;
    }
    if (passes && rate == most) operation.limit = full;
    if (!passes) operation.limit = measure.ttft_p99 > service.max_ttft->value ? "max_ttft" : "max_tpot";
    return passes;
  });
  // Near what the full batches carry, it is their queue that breaks `max_ttft`, and what caps them that binds.
  constexpr double kSaturated = 0.9;
  if (operation.limit == "max_ttft" && operation.offer.rate >= kSaturated * most) operation.limit = full;
  return operation;
}

}  // namespace

Offer loop_of(const Fleet& fleet, double each) {
  return {.concurrency = std::max<Count>(1, std::llround(each * real(fleet.main.replicas())))};
}

Operation operate(Operation estimated, const Offer& offer) {
  if (asks_for_most(offer)) return carry_most(std::move(estimated));
  Operation operation = std::move(estimated);
  const Service& service = operation.fleet.main.pricer->service();
  const auto run = [&](Operation& trial) {
    trial.offer = offer;
    if (offer.concurrency == 0 && !offer.recorded) {
      trial.measure = simulate(trial.fleet, loop_of(trial.fleet, fullest_loop(trial.fleet)));
      trial.measure.overloaded = offer.rate >= trial.measure.requests_per_s;
      if (trial.measure.overloaded) return;
    }
    trial.measure = simulate(trial.fleet, offer);
  };
  run(operation);
  const bool slow = service.max_tpot && !at_most(operation.measure.tpot_p99, service.max_tpot->value);
  if (!slow || operation.measure.overloaded || operation.fleet.prefill || operation.fleet.main.pinned_batch)
    return operation;
  // A smaller batch makes requests wait for their first token rather than for each.
  Operation capped = operation;
  fill_batches(capped, operation.measure.in_flight / real(operation.fleet.main.replicas()));
  capped.limit = operation.limit;
  run(capped);
  return !capped.measure.overloaded && lateness(service, capped.measure) < lateness(service, operation.measure)
             ? capped
             : operation;
}

}  // namespace xhs::runtime::serving
