#include "runtime/workloads/serving/evidence.h"

#include "ir/support/text.h"

namespace xhs::runtime::serving {
namespace {

// docs/accuracy.md says how each of these was found.
constexpr double kUnmeasuredFeature = 0.25;
constexpr double kUnknownAcceptance = 0.1;
constexpr double kFirstToken = 0.5;
constexpr double kTail = 0.25;

/// A result in base units, if it is known.
struct Figure {
  Figure(std::string_view key, double number) : name(key), value(number) {}
  template <class Q>
  Figure(std::string_view key, Q quantity) : name(key), value(quantity.value) {}
  template <class Q>
  Figure(std::string_view key, std::optional<Q> known)
      : name(key), value(known ? std::optional(known->value) : std::nullopt) {}

  std::string_view name;
  std::optional<double> value;
};

std::optional<double> measured_error(const Fleet& fleet, bool saturated) {
  const Software& software = fleet.main.service().software;
  if (fleet.prefill) return std::nullopt;
  if (fleet.main.service().model.experts > 0) return software.moe_serving_error;
  return !software.tpot_error || (saturated && software.throughput_error) ? software.throughput_error
                                                                          : software.tpot_error;
}

}  // namespace

RunKind kind_of(const Fleet& fleet) {
  if (fleet.prefill) return RunKind::PooledServing;
  return fleet.main.service().model.experts > 0 ? RunKind::MoeServing : RunKind::DenseServing;
}

Appraisal appraise(const Fleet& fleet, const Software& software, std::optional<double> error,
                   std::span<const Device* const> devices) {
  const Service& service = fleet.main.service();
  const Pool& reading = fleet.reading();
  Appraisal appraisal = appraise_run(software, kind_of(fleet), error, devices, fleet.main.layout().width());
  if (service.draft_tokens > 0)
    appraisal.departs(
        text("a draft is taken to yield {:.2f} tokens an iteration, which depends on the text", service.gain()),
        kUnknownAcceptance);
  if (fleet.main.layout().pp > 1 || reading.layout().pp > 1 || reading.layout().cp > 1)
    appraisal.departs("no service with `pp` or `cp` was measured", kUnmeasuredFeature);
  if (reading.service().software.name != service.software.name)
    appraisal.departs("no service with two engines was measured", kUnmeasuredFeature);
  if (fleet.main.tier || fleet.main.offloads_cache || fleet.main.memory.offloaded > Bytes{} ||
      reading.memory.offloaded > Bytes{})
    appraisal.departs("no service that offloads was fitted", kUnmeasuredFeature);
  return appraisal;
}

Spreads spreads_of(const Appraisal& appraisal, const Software& software, RunKind kind) {
  Spreads own{.ttft = software.measured == nullptr ? kSpreadPerMeanError * software.ttft_error.value_or(0) : 0};
  for (const MeasuredRuns& runs : software.measured != nullptr ? *software.measured : std::vector<MeasuredRuns>()) {
    if (runs.kind != kind) continue;
    own.ttft = std::max(own.ttft, runs.ttft_spread);
    own.throughput = std::max(own.throughput, runs.throughput_spread);
  }
  return {appraisal.spread(),
          own.ttft > 0 ? appraisal.spread_with(own.ttft) : std::hypot(appraisal.spread(), kFirstToken),
          own.throughput > 0 ? appraisal.spread_with(own.throughput) : appraisal.spread()};
}

void add_evidence(const Fleet& fleet, bool saturated, std::span<const Device* const> devices, ServingResults& results) {
  const Software& software = fleet.main.service().software;
  const std::optional<double> error = measured_error(fleet, saturated);
  const Appraisal appraisal = appraise(fleet, software, error, devices);
  appraisal.apply(results, fleet.main.device().calibration, error, {});
  results.pricing.software = software.name;

  const auto [tpot, ttft, rate] = spreads_of(appraisal, software, kind_of(fleet));
  const double whole = std::lerp(tpot, ttft, results.latency > Time{} ? results.ttft / results.latency : 0);
  const auto add = [&](double spread, std::initializer_list<Figure> figures) {
    for (const auto& [name, value] : figures) {
      if (value) entry_named(results.interval, name) = interval_around(*value, spread);
    }
  };
  const ServingResults& r = results;
  add(rate, {{"tokens_per_s", r.tokens_per_s},
             {"requests_per_s", r.requests_per_s},
             {"input_tokens_per_s", r.input_tokens_per_s},
             {"total_tokens_per_s", r.total_tokens_per_s},
             {"tokens_per_s_per_device", r.tokens_per_s_per_device},
             {"input_tokens_per_s_per_device", r.input_tokens_per_s_per_device},
             {"total_tokens_per_s_per_device", r.total_tokens_per_s_per_device},
             {"time", r.time},
             {"energy", r.energy},
             {"energy_per_token", r.energy_per_token},
             {"cost_per_million_tokens", r.cost_per_million_tokens},
             {"cost_per_million_input_tokens", r.cost_per_million_input_tokens},
             {"cost_per_million_output_tokens", r.cost_per_million_output_tokens}});
  add(tpot, {{"tpot", r.tpot},
             {"tpot_p50", r.tpot_p50},
             {"itl", r.itl},
             {"itl_p50", r.itl_p50},
             {"tokens_per_s_per_user", r.tokens_per_s_per_user},
             {"kv_transfer_time", r.kv_transfer_time}});
  add(std::hypot(tpot, kTail),
      {{"tpot_p90", r.tpot_p90}, {"tpot_p99", r.tpot_p99}, {"itl_p90", r.itl_p90}, {"itl_p99", r.itl_p99}});
  add(ttft, {{"ttft", r.ttft}, {"ttft_p50", r.ttft_p50}});
  add(std::hypot(ttft, kTail), {{"ttft_p90", r.ttft_p90}, {"ttft_p99", r.ttft_p99}});
  add(whole, {{"latency", r.latency}, {"latency_p50", r.latency_p50}, {"requests_in_flight", r.requests_in_flight}});
  add(std::hypot(whole, kTail), {{"latency_p90", r.latency_p90}, {"latency_p99", r.latency_p99}});
}

bool follows_load(std::string_view result) {
  return (is_rate(result) && !result.ends_with("per_user")) || result.starts_with("cost_per_million") ||
         result == "time";
}

void bound_by_load(ServingResults& results) {
  const Interval* throughput = find_named(results.interval, "tokens_per_s");
  if (throughput == nullptr || !results.headroom || *results.headroom < 0 || throughput->low <= 0) return;
  const double reach = std::sqrt(throughput->high / throughput->low);  // from a value to either end of its interval
  const double capacity = 1 + *results.headroom;                       // over the load
  const double least_served = std::min(1.0, capacity / reach);
  for (auto& [name, interval] : results.interval) {
    if (!follows_load(name)) continue;
    const double value = std::sqrt(interval.low * interval.high);
    interval = is_rate(name) ? Interval{value * least_served, value} : Interval{value, value / least_served};
  }
  entry_named(results.interval, "headroom") = {capacity / reach - 1, capacity * reach - 1};
}

}  // namespace xhs::runtime::serving
