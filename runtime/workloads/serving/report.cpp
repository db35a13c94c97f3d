#include "runtime/workloads/serving/report.h"

#include "runtime/workloads/serving/evidence.h"
#include "runtime/workloads/serving/simulation.h"
#include "runtime/workloads/serving/steady.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

const OperatingPoint& largest(std::span<const OperatingPoint> points) {
  return *std::ranges::max_element(points, {}, [](const OperatingPoint& point) { return point.metrics.tokens_per_s; });
}

/// Nothing where a price or a power is unknown.
std::optional<Money> cost_of_a_million(const Machine& machine, Rate tokens_per_s) {
  const auto [system, totals] = machine.system();
  if (!totals.of(system, kCensus | kPower | kCost | kSite).tco.whole()) return std::nullopt;
  return machine.spending() * (1e6 / tokens_per_s);
}

FleetPlan plan_of(const OperatingPoint& point) {
  const Fleet& fleet = point.fleet;
  const double batch = std::min(real(fleet.main.max_batch), point.metrics.in_flight / real(fleet.main.replicas()));
  FleetPlan plan{.decode = serving::plan_of(fleet.main, batch), .tokens_per_s = point.metrics.tokens_per_s};
  if (fleet.prefill) plan.prefill = serving::plan_of(*fleet.prefill, 0);
  if (fleet.prefill && fleet.prefill->service().software.name != fleet.main.service().software.name) {
    plan.prefill->software = fleet.prefill->service().software.name;
    plan.decode.software = fleet.main.service().software.name;
  }
  if (fleet.main.tier) plan.offload = fleet.main.tier->name;
  return plan;
}

template <class Visit>
void for_each_pool(std::span<const OperatingPoint> points, Visit visit) {
  for (const OperatingPoint& point : points) {
    visit(point.fleet.main, point.metrics.busy);
    if (point.fleet.prefill) visit(*point.fleet.prefill, point.metrics.prefill_busy);
  }
}

/// The share of their power above idle that a fleet's devices take while they run kernels. Decoding mostly reads
/// memory, so only the time that its products would take at a large GEMM's rate counts in full.
double intensity_of(const OperatingPoint& point) {
  const BlockTimes& pricer = point.fleet.main.pricer->blocks();
  const Service& service = pricer.service();
  Time running;  // in each second, on all devices
  Time attending;
  for_each_pool({&point, 1}, [&](const Pool& pool, const Shares& shares) {
    const Time devices{real(count_of(pool.devices))};
    running += devices * (shares.total() - shares.parts[kHost]);
    attending += devices * shares.parts[kPrefillAttention];
  });
  const double new_tokens =
      (service.reads_prompts() ? service.lengths.input * (1 - point.metrics.hit_rate) : 0) + service.lengths.output - 1;
  const Flops products{2 * service.stack.active_parameters() * new_tokens * point.metrics.requests_per_s.value};
  const Dtype dtype = pricer.kernels().available(service.precision_of(service.model).compute[WeightRole::Mlp]);
  const Time multiplying = least_gemm_time(pricer.device(), products, dtype, 1) + attending;
  return running > Time{} ? std::lerp(kStreamingShare, 1.0, std::min(1.0, multiplying / running)) : 0;
}

/// Of the devices' time: that of the prefill pool, or in one pool what its prompts would take in full batches.
double share_for_prompts(const OperatingPoint& point) {
  const Fleet& fleet = point.fleet;
  const Service& service = fleet.main.service();
  if (fleet.prefill) return ratio(count_of(fleet.prefill->devices), count_of(fleet.devices()));
  if (service.lengths.output <= 1 || !service.reads_prompts()) return service.reads_prompts() ? 1 : 0;
  const double reading =
      steady_prefill(fleet.main).cost.total() * point.metrics.requests_per_s / real(fleet.main.replicas());
  return std::min(1.0, reading / point.metrics.busy.total());
}

void add_rates(const Machine& machine, std::span<const OperatingPoint> points, const Metrics& all,
               ServingResults& results) {
  const double devices = real(results.devices_used);
  results.tokens_per_s = all.tokens_per_s;
  results.requests_per_s = all.requests_per_s;
  results.input_tokens_per_s = all.requests_per_s * all.input;
  results.total_tokens_per_s = results.input_tokens_per_s + all.tokens_per_s;
  results.tokens_per_s_per_device = all.tokens_per_s / devices;
  results.input_tokens_per_s_per_device = results.input_tokens_per_s / devices;
  results.total_tokens_per_s_per_device = results.total_tokens_per_s / devices;
  if (all.tpot > Time{}) results.tokens_per_s_per_user = 1 / all.tpot;
  results.cost_per_million_tokens = cost_of_a_million(machine, all.tokens_per_s);
  if (!results.cost_per_million_tokens) return;
  double reading = 0;
  for (const OperatingPoint& point : points)
    reading += share_for_prompts(point) * real(count_of(point.fleet.devices())) /
               devices;  // those that only attend serve answers
  results.cost_per_million_input_tokens =
      *results.cost_per_million_tokens * reading * (all.tokens_per_s / results.input_tokens_per_s);
  results.cost_per_million_output_tokens = *results.cost_per_million_tokens * (1 - reading);
}

/// A closed form has only means and 99th percentiles, which then stand for their neighbours.
void add_latencies(const Metrics& all, const Service& service, ServingResults& results) {
  const bool simulated = all.samples > 0;
  const Time gap = all.tpot * service.gain();
  const double output = all.tokens_per_s / all.requests_per_s;
  results.ttft = all.ttft;
  results.tpot = all.tpot;
  results.ttft_p99 = all.ttft_p99;
  results.tpot_p99 = all.tpot_p99;
  results.latency = simulated ? all.mean_latency : all.latency(output);
  results.ttft_p50 = simulated ? all.ttft_p50 : all.ttft;
  results.ttft_p90 = simulated ? all.ttft_p90 : (all.ttft + all.ttft_p99) / 2;
  results.tpot_p50 = simulated ? all.tpot_p50 : all.tpot;
  results.tpot_p90 = simulated ? all.tpot_p90 : (all.tpot + all.tpot_p99) / 2;
  results.itl = simulated ? all.itl : gap;
  results.itl_p50 = simulated ? all.itl_p50 : gap;
  results.itl_p90 = simulated ? all.itl_p90 : gap;
  results.itl_p99 = simulated ? all.itl_p99 : all.tpot_p99 * service.gain();
  results.latency_p50 = simulated ? all.latency_p50 : results.latency;
  results.latency_p90 = simulated ? all.latency_p90 : results.ttft_p90 + (output - 1) * results.tpot_p90;
  results.latency_p99 = simulated ? all.latency_p99 : all.ttft_p99 + (output - 1) * all.tpot_p99;
  results.within_limits = all.within_limits;
}

/// Each pool's own tokens, and what more it could carry by itself.
ByName<PoolResults> pools_of(const OperatingPoint& point) {
  const Fleet& fleet = point.fleet;
  if (!fleet.prefill) return {};
  const Metrics& metrics = point.metrics;
  const auto results = [&](const Pool& pool, Rate tokens, Rate most_of_each) {
    const Count devices = count_of(pool.devices);
    return PoolResults{devices, tokens / real(devices),
                       std::max(0.0, real(pool.replicas()) * most_of_each / metrics.requests_per_s - 1)};
  };
  const Rate decoding = steady_replica(fleet.main, real(fleet.main.max_batch), false, false).requests_per_s;
  return {
      {"prefill", results(*fleet.prefill, metrics.requests_per_s * metrics.input, steady_prefill(*fleet.prefill).rate)},
      {"decode", results(fleet.main, metrics.tokens_per_s, decoding)}};
}

ServingPrecision precision_used(const BlockTimes& pricer) {
  const Service& service = pricer.service();
  passes::Precision precision = service.precision_of(service.model);
  for (Dtype& dtype : precision.compute.values) dtype = pricer.kernels().available(dtype);
  const bool recurs = has_role(service.model, WeightRole::Recurrent);
  return {types_by_role(service.stack, precision.weights), types_by_role(service.stack, precision.compute),
          service.kv_cache, recurs ? std::optional(service.model.state_type) : std::nullopt};
}

}  // namespace

std::vector<CurvePoint> trade_off(Machine& machine, std::span<const OperatingPoint> points) {
  constexpr Count kSamples = 200;
  std::vector<OperatingPoint> trials(points.begin(), points.end());
  for (OperatingPoint& trial : trials) trial.fleet.main.fit_memory();
  std::vector<CurvePoint> curve;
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
    curve.push_back({std::llround(all.in_flight), all.tokens_per_s, all.ttft, all.tpot, all.tpot_p99,
                     cost_of_a_million(machine, all.tokens_per_s)});
  }
  std::ranges::reverse(curve);
  return curve;
}

PoolPlan plan_of(const Pool& pool, double batch) {
  const Layout& layout = pool.layout();
  const Service& service = pool.service();
  PoolPlan plan{layout.tp,          layout.pp,           layout.ep, pool.replicas(),  pool.max_batch,
                pool.device().name, layout.attention_dp, layout.cp, pool.token_budget};
  if (pool.answers_only && pool.budgeted_requests() >= pool.most_requests) plan.token_budget.reset();
  const Count experts = service.model.experts;
  if (const Count slots = sharding_of(service, service.model, layout).expert_slots(experts);
      experts > 0 && slots > experts)
    plan.redundant_experts = slots - experts;
  const double budget = real(pool.token_budget);
  const Batch usual = pool.prompts_only || service.lengths.output <= 1
                          ? Batch{.chunks = 1, .tokens = budget, .pairs = budget * service.lengths.input / 2}
                          : Batch{std::max(1.0, batch / real(layout.lanes())), service.lengths.context};
  const DispatchChoices used = pool.pricer->dispatch_of(usual);
  plan.dispatcher = used.dispatcher;
  plan.two_batch_overlap = used.two_batch_overlap;
  if (pool.memory.offloaded > Bytes{}) plan.offload_weights = true;
  if (pool.attention != nullptr) {
    plan.attention_on = pool.attention->pricer->blocks().device().name;
    plan.micro_batches = pool.attention->iteration(*pool.pricer, usual, pool.memory.token).micro_batches;
  }
  return plan;
}

ByName<Dtype> types_by_role(const passes::Stack& stack, const ByRole<Dtype>& types) {
  ByName<Dtype> named;
  for (const WeightRole role : kWeightRoles) {
    if (has_role(stack.model(), role)) named.emplace_back(std::string(name_of(role)), types[role]);
  }
  return named;
}

Metrics combine(std::span<const OperatingPoint> points) {
  if (points.size() == 1) return points.front().metrics;
  Metrics all{.within_limits = 0};
  for (const OperatingPoint& point : points) all.requests_per_s += point.metrics.requests_per_s;
  for (const OperatingPoint& point : points) {
    const Metrics& own = point.metrics;
    const double weight = own.requests_per_s / all.requests_per_s;
    for (Time Metrics::* mean :
         {&Metrics::ttft, &Metrics::tpot, &Metrics::itl, &Metrics::mean_latency, &Metrics::transfer})
      all.*mean += own.*mean * weight;
    for (double Metrics::* mean : {&Metrics::hit_rate, &Metrics::preemptions, &Metrics::input, &Metrics::within_limits})
      all.*mean += own.*mean * weight;
    for (Time Metrics::* most :
         {&Metrics::ttft_p50, &Metrics::ttft_p90, &Metrics::ttft_p99, &Metrics::tpot_p50, &Metrics::tpot_p90,
          &Metrics::tpot_p99, &Metrics::itl_p50, &Metrics::itl_p90, &Metrics::itl_p99, &Metrics::latency_p50,
          &Metrics::latency_p90, &Metrics::latency_p99, &Metrics::span})
      all.*most = std::max(all.*most, own.*most);
    all.tokens_per_s += own.tokens_per_s;
    all.in_flight += own.in_flight;
    all.samples += own.samples;
    all.warm_up += own.warm_up;
    all.overloaded |= own.overloaded;
    all.queue_grew |= own.queue_grew;
    all.peak_memory = std::max(all.peak_memory, own.peak_memory);
  }
  return all;
}

ServingResults results_of(Machine& machine, std::span<const OperatingPoint> points) {
  const Metrics all = combine(points);
  std::vector<int> devices;
  std::vector<double> busy;
  for (const OperatingPoint& point : points) {
    const double intensity = intensity_of(point);
    for_each_pool({&point, 1}, [&](const Pool& pool, const Shares& shares) {
      devices.insert(devices.end(), pool.devices.begin(), pool.devices.end());
      std::ranges::copy(pool.attention_devices(), std::back_inserter(devices));
      busy.resize(devices.size(), intensity * std::min(1.0, shares.total() - shares.parts[kHost]));
    });
  }
  const std::optional<Power> draw = machine.draw(devices, [&](std::size_t device) { return busy[device]; });
  const Time time = all.span > Time{} ? all.span : 1e6 / all.tokens_per_s;
  ServingResults results{{.time = time,
                          .energy = energy_of(draw, time),
                          .devices_used = count_of(devices),
                          .exposed_communication = time * largest(points).metrics.busy.parts[kCommunication],
                          .peak_memory = all.peak_memory}};
  results.time_of = all.span > Time{} ? TimeOf::WholeRun : TimeOf::MillionTokens;
  add_latencies(all, largest(points).fleet.main.service(), results);
  add_rates(machine, points, all, results);
  results.requests_in_flight = all.in_flight;
  results.energy_per_token = energy_of(draw, 1 / all.tokens_per_s);
  results.prefix_hit_rate = all.hit_rate;
  results.kv_transfer_time = all.transfer;
  results.plan = {plan_of(largest(points))};
  if (points.size() > 1) {
    for (const OperatingPoint& point : points) results.plan.groups.push_back(plan_of(point));
  }
  return results;
}

void explain(Machine& machine, std::span<const OperatingPoint> points, ServingResults& results) {
  const Metrics all = combine(points);
  const OperatingPoint& main = largest(points);
  Shares shares;
  std::vector<int> devices;
  std::vector<const Device*> kinds;
  for_each_pool(points, [&](const Pool& pool, const Shares& own) {
    kinds.push_back(&pool.device());
    if (pool.attention != nullptr) kinds.push_back(&pool.attention->pricer->blocks().device());
    shares = shares + own * real(count_of(pool.devices));
    devices.insert(devices.end(), pool.devices.begin(), pool.devices.end());
  });
  shares = shares * (1 / real(count_of(devices)));
  for (std::size_t part = 0; part < shares.parts.size(); ++part)
    results.breakdown.emplace_back(std::string(kActivityNames[part]), results.time * shares.parts[part]);
  results.breakdown.emplace_back("idle", results.time * std::max(0.0, 1 - shares.total()));
  results.utilisation = {{"compute", shares.total()}};
  if (main.fleet.prefill) {
    results.utilisation.emplace_back("prefill", main.metrics.prefill_busy.total());
    results.utilisation.emplace_back("decode", main.metrics.busy.total());
  }

  const Pool& pool = main.fleet.main;
  const Service& service = pool.service();
  add_evidence(main.fleet, main.limit == Bottleneck::KvCache || main.limit == Bottleneck::MaxBatch, kinds, results);
  results.pools = pools_of(main);
  results.transport = transport_of(machine, devices);
  results.samples = all.samples;
  results.warm_up = all.warm_up;
  results.preemptions_per_request = all.preemptions;
  results.kv_bytes_per_request = service.cache_bytes(service.lengths.input);
  results.precision = precision_used(pool.pricer->blocks());
  results.limit = main.limit;
  results.memory = {pool.memory.weights, pool.memory.workspace, main.metrics.peak_cache};
}

}  // namespace xhs::runtime::serving
