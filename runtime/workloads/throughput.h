// The figures of a service that follow from how many requests it carries.
#pragma once

#include <numeric>

#include "ir/results/results.h"

namespace xhs::runtime {

/// Over the windows of its `rate`, which must be written.
inline Rate mean_rate(const ServingWorkload& workload) {
  return std::accumulate(workload.rate.begin(), workload.rate.end(), Rate{}) / real(count_of(workload.rate));
}

inline void scale_prices(ServingResults& results, double factor) {
  using R = ServingResults;
  for (std::optional<Money> R::* price :
       {&R::cost_per_million_tokens, &R::cost_per_million_input_tokens, &R::cost_per_million_output_tokens}) {
    if (std::optional<Money>& own = results.*price) *own = *own * factor;
  }
}

/// The same devices carry `factor` times as much, so each token costs that much less.
inline void scale_throughput(ServingResults& results, double factor) {
  using R = ServingResults;
  for (Rate R::* rate : {&R::tokens_per_s, &R::input_tokens_per_s, &R::total_tokens_per_s, &R::tokens_per_s_per_device,
                         &R::input_tokens_per_s_per_device, &R::total_tokens_per_s_per_device, &R::requests_per_s})
    results.*rate *= factor;
  scale_prices(results, 1 / factor);
}

}  // namespace xhs::runtime
