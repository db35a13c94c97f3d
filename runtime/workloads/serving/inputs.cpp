#include "runtime/workloads/serving/inputs.h"

#include "ir/support/text.h"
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
    if (!traced && !given) {
      throw Failure(fault_in(workload, Code::MissingField, text("`{}` needs `{}`", workload.name, name),
                             "give `input_tokens` and `output_tokens`, or a trace as `requests`"));
    }
  }
  if (workload.shared_prefix > 0 && (traced || workload.shared_prefix >= workload.input_tokens)) {
    throw Failure(fault_in({workload, workload.shared_prefix}, Code::Range,
                           traced ? "`shared_prefix` does not apply to a trace, whose `hash_ids` say what is shared"
                                  : "`shared_prefix` must be less than `input_tokens`"));
  }
}

Dtype usual_cache_type(const Service& service, const Device& device) {
  const std::optional<Dtype> asked_for = service.weights.empty() ? service.model.kv_cache : std::nullopt;
  return asked_for && device.has(*asked_for) ? *asked_for : wide_type(device, service.needed_types().front());
}

}  // namespace

Service service_of(const ServingWorkload& workload, const Device& device, DataSource* data) {
  constexpr double kBurstiest = 10;
  Service service{
      .model = workload.model,
      .software = workload.software.value_or(device.calibration.ideal ? ideal_software() : generic_software()),
      .weights = workload.weights,
      .activations = workload.activations,
      .draft_tokens = workload.draft_tokens,
      .acceptance = workload.acceptance_rate,
      .draft = workload.draft_model,
      .imbalance = workload.routing_imbalance,
      .max_ttft = workload.max_ttft,
      .max_tpot = workload.max_tpot,
      .burstiness = workload.burstiness,
      .samples = workload.samples};
  service.kv_cache = workload.kv_cache.value_or(usual_cache_type(service, device));
  check_imbalance(workload, workload.routing_imbalance, service.model);
  if (service.burstiness > kBurstiest)
    throw Failure(
        fault_in({workload, workload.burstiness}, Code::Range, text("`burstiness` may be at most {}", kBurstiest)));
  check_lengths(workload);
  service.shared_prefix = service.software.prefix_caching ? workload.shared_prefix : 0;
  service.lengths =
      lengths_of(workload.input_tokens.value_or(1), workload.output_tokens.value_or(1), service.shared_prefix);
  if (workload.requests && data != nullptr) {
    service.log = data->requests(workload.requests.path, {workload.request_time_unit, workload.request_block_tokens},
                                 workload.requests.at);
    service.lengths = lengths_of(*service.log, service.software.prefix_caching);
  }
  return service;
}

OfferedLoad load_of(const ServingWorkload& workload, const Service& service) {
  OfferedLoad load{workload.concurrency.value_or(0), workload.rate.value_or(Rate{})};
  if (load.concurrency > 0 && load.rate > Rate{}) {
    throw Failure(fault_in({workload, workload.rate}, Code::Duplicate,
                           text("`{}` has two loads: `concurrency` and `rate`", workload.name),
                           "keep one, or neither for the most that it can carry"));
  }
  load.recorded = load.concurrency == 0 && service.log != nullptr && service.log->timed &&
                  (service.log->span() > 0 || load.rate == Rate{}) && workload.recorded_arrivals;
  if (load.recorded && load.rate == Rate{})
    load.rate = real(count_of(service.log->entries)) / Time{std::max(1e-6, service.log->span())};
  return load;
}

}  // namespace xhs::runtime::serving
