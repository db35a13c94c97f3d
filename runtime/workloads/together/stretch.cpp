#include "runtime/workloads/together/stretch.h"

#include "runtime/workloads/throughput.h"

namespace xhs::runtime::sharing {
namespace {

using R = ServingResults;

constexpr Time R::* kFirstTokens[] = {&R::ttft,    &R::ttft_p50,    &R::ttft_p90,    &R::ttft_p99,
                                      &R::latency, &R::latency_p50, &R::latency_p90, &R::latency_p99};
constexpr Time R::* kFurtherTokens[] = {&R::tpot, &R::tpot_p50, &R::tpot_p90, &R::tpot_p99,
                                        &R::itl,  &R::itl_p50,  &R::itl_p90,  &R::itl_p99};

template <class T>
void scale(T& figure, double factor) {
  figure = figure * factor;
}
template <class T>
void scale(std::optional<T>& figure, double factor) {
  if (figure) scale(*figure, factor);
}

template <class Factor>
void scale_intervals(Results& results, Factor factor_of) {
  for (auto& [name, interval] : results.interval) {
    const double factor = factor_of(std::string_view(name));
    interval = {interval.low * factor, interval.high * factor};
  }
}

bool is_latency(std::string_view name) {
  return name.starts_with("ttft") || name.starts_with("tpot") || name.starts_with("itl") || name.starts_with("latency");
}
bool is_size(std::string_view name) { return name.ends_with("memory") || name.ends_with("rate") || name == "goodput"; }

/// Its devices draw as much while they wait, which is an upper bound.
void stretch_time(Results& results, double factor) {
  const Time waited = sum_of(results.breakdown) * (factor - 1);
  results.breakdown.emplace(results.breakdown.begin(), "contention", waited);
  if (results.exposed_communication) *results.exposed_communication += waited;
  scale(results.time, factor);
  scale(results.energy, factor);
}

void stretch_service(R& results, double factor, bool under_load) {
  for (Time R::* latency : kFirstTokens) scale(results.*latency, factor);
  for (Time R::* latency : kFurtherTokens) scale(results.*latency, factor);
  scale(results.tokens_per_s_per_user, 1 / factor);
  for (std::size_t window = 0; results.windows && window < results.windows->size(); ++window) {
    scale((*results.windows)[window].ttft_p99, factor);
    scale((*results.windows)[window].tpot_p99, factor);
  }
  if (under_load) {
    scale(results.requests_in_flight, factor);
    if (results.headroom) results.headroom = (1 + *results.headroom) / factor - 1;
    return scale_intervals(results, [&](std::string_view name) {
      return is_latency(name) ? factor : name.ends_with("per_user") ? 1 / factor : 1;
    });
  }
  scale_throughput(results, 1 / factor);
  scale(results.energy_per_token, factor);
}

template <class Own>
void stretch_figures(Own& own, double factor) {
  if constexpr (requires { own.step_time; }) {
    scale(own.step_time, factor);
    scale(own.tokens_per_s, 1 / factor);
  }
  if constexpr (std::same_as<Own, TrainingResults>) {
    scale(own.time_to_train, factor);
    scale(own.mfu, 1 / factor);
  }
  if constexpr (std::same_as<Own, RlResults>) scale(own.tokens_per_s_per_device, 1 / factor);
  if constexpr (requires { own.iteration_time; }) scale(own.iteration_time, factor);
  if constexpr (requires { own.flop_rate; }) scale(own.flop_rate, 1 / factor);
  if constexpr (requires { own.bus_bandwidth; }) scale(own.bus_bandwidth, 1 / factor);
}

}  // namespace

void stretch(AnyResults& results, double factor, bool under_load) {
  if (auto* served = std::get_if<R>(&results)) {
    stretch_service(*served, factor, under_load);
    if (under_load) return;
  }
  std::visit([&](auto& own) { stretch_figures(own, factor); }, results);
  stretch_time(common(results), factor);
  scale_intervals(common(results), [&](std::string_view name) {
    return is_rate(name) ? 1 / factor : is_size(name) ? 1 : factor;
  });
}

void delay_first_token(ServingResults& results, Time delay) {
  const double factor = 1 + delay / results.ttft;
  scale_intervals(results, [&](std::string_view name) { return name.starts_with("ttft") ? factor : 1; });
  for (Time R::* latency : kFirstTokens) results.*latency += delay;
  for (std::size_t window = 0; results.windows && window < results.windows->size(); ++window)
    (*results.windows)[window].ttft_p99 += delay;
}

void hasten(TrainingResults& results, double gain) {
  scale(results.time, 1 / gain);
  scale(results.time_to_train, 1 / gain);
  scale(results.tokens_per_s, gain);
  scale_intervals(results, [&](std::string_view name) {
    return name == "tokens_per_s" ? gain : name.starts_with("time") ? 1 / gain : 1;
  });
}

void charge_slice(ServingResults& results, double slice) {
  scale_prices(results, slice);
  scale(results.energy, slice);
  scale(results.energy_per_token, slice);
  scale(results.peak_draw, slice);
  scale(results.mean_draw, slice);
  for (std::size_t window = 0; results.windows && window < results.windows->size(); ++window)
    scale((*results.windows)[window].draw, slice);
  scale_intervals(results, [&](std::string_view name) {
    return name.starts_with("cost") || name.starts_with("energy") ? slice : 1;
  });
}

}  // namespace xhs::runtime::sharing
