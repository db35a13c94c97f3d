#include "runtime/workloads/serving/report.h"

#include <llvm/ADT/STLExtras.h>

#include "ir/space/fields.h"
#include "ir/support/text.h"
#include "runtime/workloads/serving/operating_point.h"
#include "runtime/workloads/serving/read.h"
#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

const OperatingPoint& largest(std::span<const OperatingPoint> points) {
  return *std::ranges::max_element(points, {}, [](const OperatingPoint& point) { return point.metrics.tokens_per_s; });
}

/// `none` where a price or a power is unknown.
Value cost_of_a_million(passes::Binding& binding, const Machine& machine, Rate tokens_per_s) {
  Object& system = *binding.system();
  std::vector<std::string> missing;
  const Value tco = binding.totals().named(system, "tco", missing);
  if (!missing.empty()) return {};

  return convert<Money>(tco) *
         (machine.share_of_system() * 1e6 / (tokens_per_s.value * passes::site_figure(system, "lifetime")));
}

template <class Visit>
void for_each_pool(std::span<const OperatingPoint> points, Visit visit) {
  for (const OperatingPoint& point : points) {
    visit(point.fleet.main, point.metrics.busy);
    if (point.fleet.prefill) visit(*point.fleet.prefill, point.metrics.prefill_busy);
  }
}

/// The framework's error on runs of this kind. A table of measured runs has neither pools nor speculation.
std::optional<double> measured_error(const OperatingPoint& point) {
  const Service& service = point.fleet.main.pricer->service();
  const Software& software = service.software;
  if (point.fleet.prefill || service.draft_tokens > 0) return std::nullopt;
  if (service.model.experts > 0) return software.moe_serving_error;
  const bool saturated = point.limit == "kv_cache" || point.limit == "max_batch";
  return !software.tpot_error || (saturated && software.throughput_error) ? software.throughput_error
                                                                          : software.tpot_error;
}

std::string bottleneck(std::string_view limit, const Cost& shares) {
  constexpr std::pair<std::string_view, std::string_view> kLimits[] = {
      {"load", "It carries the load that it is given"},
      {"max_tpot", "It is bound by `max_tpot`"},
      {"max_ttft", "It is bound by `max_ttft`"},
      {"kv_cache", "It is bound by the room for the KV cache"},
      {"max_batch", "It is bound by `max_batch`"},
      {"prefill", "It is bound by the prefill pool"},
      {"kv_transfer", "It is bound by the transfer of the KV cache between the pools"},
      {"requirement", "It is bound by a requirement"}};
  constexpr std::string_view kParts[] = {"the linear layers",
                                         "attention over prompts",
                                         "reading the KV cache",
                                         "communication",
                                         "drafting",
                                         "overheads on the host",
                                         "moving the cache to and from its tier"};
  const auto* most = std::ranges::max_element(shares.parts);
  return text("{}. Its devices are busy {:.0f}% of the time, {:.0f}% of that with {}.",
              std::ranges::find(kLimits, limit, &std::pair<std::string_view, std::string_view>::first)->second,
              100 * shares.total(), 100 * *most / shares.total(), kParts[most - shares.parts.data()]);
}

/// Closed loops, halved from the fullest down to one request for each replica.
List trade_off(passes::Binding& binding, Machine& machine, std::span<const OperatingPoint> points) {
  constexpr Count kSamples = 200;
  std::vector<OperatingPoint> trials(points.begin(), points.end());
  for (OperatingPoint& trial : trials)
    trial.fleet.main.max_batch =
        trial.fleet.main.pinned_batch ? trial.fleet.main.max_batch : free_batch(trial.fleet.main, false);
  std::vector<Map> rows;
  for (double share = 1, fullest = 2; fullest > 1; share /= 2) {
    fullest = 0;
    for (OperatingPoint& trial : trials) {
      const double each = std::max(1.0, std::floor(share * fullest_loop(trial.fleet)));
      fullest = std::max(fullest, each);
      trial.load = loop_of(trial.fleet, each);
      trial.load.samples = kSamples;
      trial.metrics = simulate(trial.fleet, trial.load);
    }
    const Metrics all = combine(trials);
    rows.push_back({{"concurrency", std::round(all.in_flight)},
                    {"tokens_per_s", all.tokens_per_s},
                    {"ttft", all.ttft},
                    {"tpot", all.tpot},
                    {"tpot_p99", all.tpot_p99},
                    {"cost_per_million_tokens", cost_of_a_million(binding, machine, all.tokens_per_s)}});
  }
  List curve;
  for (Map& row : llvm::reverse(rows)) curve.add(std::move(row));
  return curve;
}

}  // namespace

Metrics combine(std::span<const OperatingPoint> points) {
  if (points.size() == 1) return points.front().metrics;
  Metrics all;
  for (const OperatingPoint& point : points) all.requests_per_s += point.metrics.requests_per_s;
  for (const OperatingPoint& point : points) {
    const Metrics& own = point.metrics;
    const double weight = own.requests_per_s / all.requests_per_s;
    for (Time Metrics::* mean : {&Metrics::ttft, &Metrics::tpot, &Metrics::transfer}) all.*mean += own.*mean * weight;
    all.hit_rate += own.hit_rate * weight;
    all.preemptions += own.preemptions * weight;
    for (Time Metrics::* most : {&Metrics::ttft_p99, &Metrics::tpot_p99, &Metrics::span})
      all.*most = std::max(all.*most, own.*most);
    all.tokens_per_s += own.tokens_per_s;
    all.in_flight += own.in_flight;
    all.samples += own.samples;
    all.warm_up += own.warm_up;
    all.overloaded |= own.overloaded;
    all.peak_memory = std::max(all.peak_memory, own.peak_memory);
  }
  return all;
}

Map describe_results(passes::Binding& binding, Machine& machine, std::span<const OperatingPoint> points) {
  const Metrics all = combine(points);
  std::vector<int> devices;
  std::vector<double> busy;
  for_each_pool(points, [&](const Pool& pool, const Cost& shares) {
    devices.insert(devices.end(), pool.devices.begin(), pool.devices.end());
    busy.resize(devices.size(), std::min(1.0, shares.total() - shares.parts[Cost::Host]));
  });
  const std::optional<Power> draw = machine.draw(devices, [&](std::size_t device) { return busy[device]; });
  const Time time = all.span > Time{} ? all.span : 1e6 / all.tokens_per_s;
  Map plan = describe_fleet(largest(points).fleet);
  if (points.size() > 1) {
    List groups;
    for (const OperatingPoint& point : points) {
      Map group{{"device", point.fleet.main.pricer->device().name}};
      group.set_all(describe_fleet(point.fleet));
      group.set("tokens_per_s", point.metrics.tokens_per_s);
      groups.add(std::move(group));
    }
    plan.set("groups", std::move(groups));
  }
  return {{"ttft", all.ttft},
          {"tpot", all.tpot},
          {"ttft_p99", all.ttft_p99},
          {"tpot_p99", all.tpot_p99},
          {"tokens_per_s", all.tokens_per_s},
          {"requests_per_s", all.requests_per_s},
          {"requests_in_flight", all.in_flight},
          {"peak_memory", all.peak_memory},
          {"cost_per_million_tokens", cost_of_a_million(binding, machine, all.tokens_per_s)},
          {"energy_per_token", energy_of(draw, 1 / all.tokens_per_s)},
          {"prefix_hit_rate", all.hit_rate},
          {"exposed_communication", time * largest(points).metrics.busy.parts[Cost::Communication]},
          {"kv_transfer_time", all.transfer},
          {"time", time},
          {"energy", energy_of(draw, time)},
          {"devices_used", count_of(devices)},
          {"plan", std::move(plan)}};
}

Map explain_results(passes::Binding& binding, Machine& machine, std::span<const OperatingPoint> points, Time time) {
  const Metrics all = combine(points);
  const OperatingPoint& main = largest(points);
  Cost shares;
  double devices = 0;
  for_each_pool(points, [&](const Pool& pool, const Cost& own) {
    shares = shares + own * real(count_of(pool.devices));
    devices += real(count_of(pool.devices));
  });
  shares = shares * (1 / devices);
  Map breakdown;
  for (std::size_t part = 0; part < shares.parts.size(); ++part)
    breakdown.set(std::string(Cost::kNames[part]), time * shares.parts[part]);
  breakdown.set("idle", time * std::max(0.0, 1 - shares.total()));
  Map utilisation{{"compute", shares.total()}};
  if (main.fleet.prefill)
    utilisation.set_all({{"prefill", main.metrics.prefill_busy.total()}, {"decode", main.metrics.busy.total()}});

  const Pricer& pricer = *main.fleet.main.pricer;
  const Software& software = pricer.service().software;
  Map calibration = describe_calibration(pricer.device().calibration, measured_error(main));
  calibration.set("software", software.name);
  return {{"samples", all.samples},
          {"warm_up", all.warm_up},
          {"preemptions_per_request", all.preemptions},
          {"kv_bytes_per_request", pricer.service().cache_bytes(pricer.service().lengths.input)},
          {"limit", std::string(main.limit)},
          {"bottleneck", bottleneck(main.limit, shares)},
          {"breakdown", std::move(breakdown)},

          {"memory", Map{{"weights", pricer.memory().weights},
                         {"workspace", pricer.memory().workspace},
                         {"kv_cache", main.metrics.peak_cache}}},
          {"utilisation", std::move(utilisation)},
          {"curve", trade_off(binding, machine, points)},
          {"calibration", std::move(calibration)}};
}

}  // namespace xhs::runtime::serving
