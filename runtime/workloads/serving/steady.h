// The steady state of a fleet in closed form, which ranks plans before any is simulated.
#pragma once

#include "runtime/workloads/serving/fleet.h"

namespace xhs::runtime::serving {

/// The most requests that a replica's cache holds, given that they are at different points of their answers.
double requests_that_fit(const Pricer& pricer, bool prompts_only = false);

/// One replica with `batch` requests in flight on average. `open` says that they arrive at random rather than as
/// others leave. Without `prefills` it only decodes.
Metrics steady_replica(Pricer& pricer, double batch, bool open, bool prefills);

struct SteadyPrefill {
  Rate rate;  ///< of prompts, in full batches
  Time alone;
  Time long_alone;       ///< for a prompt at the 99th percentile
  double in_flight = 0;  ///< that fill its batches
  Cost cost;             ///< of one prompt, in full batches

  /// The 99th percentile of the time to the first token when it is busy for this share of the time.
  Time ttft_p99(double utilisation, double burstiness) const;
};
/// A replica that only prefills, at most `max_batch` at once.
SteadyPrefill steady_prefill(Pricer& pricer, Count max_batch);

/// The whole fleet with `batch` requests on each replica of its main pool.
Metrics steady_fleet(const Fleet& fleet, double batch, bool open);
/// The fleet under a load; `overloaded` if it cannot carry the arrivals.
Metrics steady_under_load(const Fleet& fleet, const OfferedLoad& load);

/// The largest x from `low` to `high` for which `holds`, which is true up to some x; `low` if there is none.
template <class Test>
double largest_that(double low, double high, Test holds) {
  constexpr double kPrecision = 1.004;
  if (holds(high)) return high;
  while (high > low * kPrecision) {
    const double middle = std::sqrt(low * high);
    if (holds(middle)) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace xhs::runtime::serving
