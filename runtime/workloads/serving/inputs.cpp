#include "runtime/workloads/serving/inputs.h"

#include "ir/support/text.h"
#include "runtime/workloads/serving/drawn_requests.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

void check_lengths(const ServingWorkload& workload) {
  const bool traced = static_cast<bool>(workload.requests);
  for (const auto& [name, given] : {std::pair("input_tokens", workload.input_tokens.has_value()),
                                    std::pair("output_tokens", workload.output_tokens.has_value())}) {
    if (traced && given) {
      throw Failure(fault_in({workload, workload.requests}, Code::Duplicate,
                             text("`{}` has both `requests` and `{}`", workload.name, name),
                             "a trace gives its own lengths; leave one out"));
    }
    const bool needless = workload.phase == AttentionPhase::Prefill && std::string_view(name) == "output_tokens";
    if (!traced && !given && !needless) {
      throw Failure(fault_in(workload, Code::MissingField, text("`{}` needs `{}`", workload.name, name),
                             "give `input_tokens` and `output_tokens`, or a trace as `requests`"));
    }
  }
  if (traced && workload.turns > 1) {
    throw Failure(fault_in({workload, workload.turns}, Code::Duplicate,
                           text("`{}` has both `requests` and `turns`", workload.name),
                           "a trace's `hash_ids` say which requests go on from others; leave one out"));
  }
  if (workload.shared_prefix > 0 && (traced || real(workload.shared_prefix) >= workload.input_tokens->mean)) {
    throw Failure(fault_in({workload, workload.shared_prefix}, Code::Range,
                           traced ? "`shared_prefix` does not apply to a trace, whose `hash_ids` say what is shared"
                                  : "`shared_prefix` must be less than `input_tokens`"));
  }
}

void check_run(const ServingWorkload& workload) {
  constexpr double kBurstiest = 10;
  constexpr Count kMostWindows = 1440;
  const auto refuse = [&](const auto& field, Code code, const std::string& message, const std::string& help = {}) {
    throw Failure(fault_in({workload, field}, code, message, help));
  };
  if (workload.burstiness > kBurstiest)
    refuse(workload.burstiness, Code::Range, text("`burstiness` may be at most {}", kBurstiest));
  if (workload.rate.size() > 1 && (workload.request_count || workload.requests))
    refuse(
        workload.rate, Code::Duplicate,
        text("a list of rates repeats for ever, so it takes no `{}`", workload.requests ? "requests" : "request_count"),
        "give one rate, or leave the other out");
  if (count_of(workload.rate) > kMostWindows)
    refuse(workload.rate, Code::Limit, text("a curve may have at most {} windows", kMostWindows));
  if (workload.plan.shared_cache && !workload.plan.offload)
    throw Failure(fault_in({workload.plan, workload.plan.shared_cache}, Code::MissingField,
                           "`shared_cache` needs a memory to lie in", "add `offload = host`, or name a memory part"));
  if (workload.static_batches && !workload.concurrency)
    refuse(workload.static_batches, Code::MissingField, "`static_batches` needs a `concurrency`, which is their size");
  if (workload.phase && std::ranges::count(workload.plan.separate, true) > 0)
    refuse(workload.phase, Code::Plan, "one `phase` alone has no use for two pools",
           "write its plan without `prefill` and `decode`");
  if (workload.phase == AttentionPhase::Decode && workload.output_tokens && workload.output_tokens->mean == 1)
    refuse(workload.output_tokens, Code::Range,
           "a first token comes from prefill, so `phase = decode` needs at least 2 `output_tokens`");
}

/// The second token of DeepSeek-V3's own prediction was kept 85 to 90% of the time (DeepSeek-V3, 2024).
void set_acceptance(const ServingWorkload& workload, Service& service) {
  constexpr double kOfOwnLayers = 0.85;
  const bool written = is_written({workload, workload.acceptance_rate});
  const bool own_layers = !workload.draft_model && workload.model.mtp_layers > 0;
  service.acceptance = !written && own_layers ? kOfOwnLayers : workload.acceptance_rate;
  service.acceptance_decay = written ? workload.acceptance_decay.value_or(1) : workload.acceptance_decay;
}

Software software_of(const std::optional<Software>& named, const Device& device) {
  if (!device.calibration.ideal) return named.value_or(generic_software());
  return named ? on_ideal_device(*named) : ideal_software();
}

Dtype usual_cache_type(const Service& service, const Device& device) {
  const std::optional<Dtype> asked_for = service.weights.empty() ? service.model.kv_cache : std::nullopt;
  return asked_for && device.has(*asked_for) ? *asked_for : wide_type(device, service.needed_types().front());
}

/// For lengths that are distributions, and for conversations.
void draw_log(const ServingWorkload& workload, bool answers, Service& service) {
  constexpr Count kUsual = 4096;
  constexpr Count kMost = 65'536;
  const auto length = [&](const std::optional<TokenCount>& written) {
    const TokenCount own = written.value_or(TokenCount{});
    const Count reach = own.varies() ? 0 : reach_of(own.mean, workload.length_spread);
    const Count mean = std::llround(own.mean);
    return reach > 0 ? TokenCount{Distribution::Uniform, own.mean, 0, mean - reach, mean + reach} : own;
  };
  const Count count =
      workload.request_count ? std::min(kMost, *workload.request_count) : std::max(kUsual, 16 * workload.turns);
  const auto log = std::make_shared<const RequestLog>(
      draw_requests(length(workload.input_tokens), length(workload.output_tokens), workload.turns, count));
  const Count shortest = std::ranges::min(log->entries, {}, &RequestLog::Entry::input).input;
  if (service.shared_prefix >= shortest) {
    throw Failure(fault_in(
        {workload, workload.shared_prefix}, Code::Range,
        text("`shared_prefix` must be less than the shortest prompt, which has {}", counted(shortest, "token")),
        "give the distribution a `least`"));
  }
  const bool finds_history =
      service.software.prefix_caching && (!service.routes_blindly() || workload.plan.shared_cache);
  service.log = log;
  service.length_spread = 0;
  service.lengths = lengths_of(*log, finds_history, answers);
  service.lengths.reuse +=
      real(service.shared_prefix) / service.lengths.input / (finds_history ? real(workload.turns) : 1);
}

}  // namespace

Service service_of(const ServingWorkload& workload, const Device& device, DataSource* data, const PoolChoices* pool) {
  constexpr Count kLongRun = 10;  // times as many requests
  static const PoolChoices plain;
  const PoolChoices& own = pool != nullptr ? *pool : plain;
  const bool samples_written = is_written({workload, workload.samples});
  Service service{
      .model = workload.model,
      .software = software_of(own.software ? own.software : workload.software, device),
      .weights = own.weights.empty() ? workload.weights : own.weights,
      .activations = own.weights.empty() && own.activations.empty() ? workload.activations : own.activations,
      .draft_tokens = workload.draft_tokens,
      .draft = workload.draft_model,
      .imbalance = workload.routing_imbalance,
      .max_ttft = workload.max_ttft,
      .max_tpot = workload.max_tpot,
      .burstiness = workload.burstiness,
      .samples = workload.samples,
      .samples_under_limits = workload.samples * (samples_written ? 1 : kLongRun),
      .length_spread = workload.requests ? 0 : workload.length_spread,
      .only_phase = workload.phase,
      .static_batches = workload.static_batches,
      .redundant_experts = workload.model.experts > 0 ? workload.redundant_experts : 0,
      .router = workload.turns > 1 ? workload.router.value_or(RouterPolicy::CacheAware) : workload.router,
      .think_time = workload.think_time};
  service.kv_cache = own.kv_cache.value_or(workload.kv_cache.value_or(usual_cache_type(service, device)));
  set_acceptance(workload, service);
  check_imbalance(workload, workload.routing_imbalance, service.model);
  check_run(workload);
  check_lengths(workload);
  const bool answers = workload.phase != AttentionPhase::Prefill;
  service.shared_prefix = service.software.prefix_caching ? workload.shared_prefix : 0;
  const TokenCount input = workload.input_tokens.value_or(TokenCount{});
  const TokenCount output = workload.output_tokens.value_or(TokenCount{});
  if (input.varies() || output.varies() || workload.turns > 1) {
    draw_log(workload, answers, service);
    return service;
  }
  service.lengths = lengths_of(std::llround(input.mean), answers ? std::llround(output.mean) : 1, service.shared_prefix,
                               service.length_spread);
  if (real(service.shared_prefix) >=
          service.lengths.input - real(reach_of(service.lengths.input, service.length_spread)) &&
      service.shared_prefix > 0)
    throw Failure(fault_in({workload, workload.shared_prefix}, Code::Range,
                           "`shared_prefix` must be less than the shortest prompt"));
  if (workload.requests && data != nullptr) {
    service.log = data->requests(workload.requests.path, {workload.request_time_unit, workload.request_block_tokens},
                                 workload.requests.at);
    service.lengths = lengths_of(*service.log, service.software.prefix_caching, answers);
  }
  return service;
}

Services services_of(const ServingWorkload& workload, const Device& device, DataSource* data) {
  Services services{std::make_shared<const Service>(service_of(workload, device, data))};
  for (const auto& [pool, service] :
       {std::pair(&workload.plan.prefill, &services.prefill), {&workload.plan.decode, &services.decode}}) {
    if (pool->software || pool->kv_cache || !pool->weights.empty() || !pool->activations.empty())
      *service = std::make_shared<const Service>(service_of(workload, device, data, pool));
  }
  return services;
}

OfferedLoad load_of(const ServingWorkload& workload, const Service& service) {
  OfferedLoad load{workload.concurrency.value_or(0), workload.rate.empty() ? Rate{} : std::ranges::max(workload.rate)};
  if (load.concurrency > 0 && load.rate > Rate{}) {
    throw Failure(fault_in({workload, workload.rate}, Code::Duplicate,
                           text("`{}` has two loads: `concurrency` and `rate`", workload.name),
                           "keep one, or neither for the most that it can carry"));
  }
  load.recorded = load.concurrency == 0 && service.log != nullptr && service.log->timed &&
                  (service.log->span() > 0 || load.rate == Rate{}) && workload.recorded_arrivals;
  if (load.recorded && load.rate == Rate{})
    load.rate = real(count_of(service.log->entries)) / Time{std::max(1e-6, service.log->span())};
  (load.recorded ? load.most : load.count) = workload.request_count.value_or(0);
  return load;
}

}  // namespace xhs::runtime::serving
