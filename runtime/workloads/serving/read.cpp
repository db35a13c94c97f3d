#include "runtime/workloads/serving/read.h"

#include "ir/space/fields.h"
#include "ir/space/read_model.h"
#include "ir/space/tables/calibrations.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime::serving {
namespace {

constexpr std::pair<std::string_view, std::vector<Count> PoolChoices::*> kWidths[] = {
    {"tp", &PoolChoices::tp},
    {"pp", &PoolChoices::pp},
    {"ep", &PoolChoices::ep},
    {"replicas", &PoolChoices::replicas},
    {"max_batch", &PoolChoices::max_batch}};

/// What the block leaves out comes from `outer`.
PoolChoices read_pool(Object& block, PoolChoices outer) {
  outer.written = &block;
  for (const auto& [name, member] : kWidths) {
    if (is_written(block, name)) outer.*member = read_list<Count>(block, name);
  }
  return outer;
}

void need_at_most(Object& holder, std::string_view field, Count most) {
  if (read_optional<Count>(holder, field).value_or(0) > most)
    throw Failure(fault_in(holder, field, Code::Limit, text("`{}` may be at most {}", field, grouped(most))));
}

void read_lengths(Object& workload, DataSource* data, Service& service) {
  const bool traced = !read<Value>(workload, "requests").none();
  for (const std::string_view field : {"input_tokens", "output_tokens"}) {
    if (read<Value>(workload, field).none() == traced) continue;
    throw Failure(traced ? fault_in(workload, "requests", Code::Duplicate,
                                    text("`{}` has both `requests` and `{}`", workload.name(), field),
                                    "a trace gives its own lengths; leave one out")
                         : fault_in(workload, {}, Code::MissingField, text("`{}` needs `{}`", workload.name(), field),
                                    "give `input_tokens` and `output_tokens`, or a trace as `requests`"));
  }
  const auto prefix = read<Count>(workload, "shared_prefix");
  const Count input = read_optional<Count>(workload, "input_tokens").value_or(1);
  if (prefix > 0 && (traced || prefix >= input)) {
    throw Failure(fault_in(workload, "shared_prefix", Code::Range,
                           traced ? "`shared_prefix` does not apply to a trace, whose `hash_ids` say what is shared"
                                  : "`shared_prefix` must be less than `input_tokens`"));
  }
  service.shared_prefix = service.software.prefix_caching ? prefix : 0;
  service.lengths =
      lengths_of(input, read_optional<Count>(workload, "output_tokens").value_or(1), service.shared_prefix);
  if (!traced || data == nullptr) return;
  service.log = data->requests(data_path(workload, "requests"), place_of(workload, "requests"));
  service.lengths = lengths_of(*service.log, service.software.prefix_caching);
}

Map describe_pool(const Pool& pool) {
  return {{"tp", pool.layout().tp},
          {"pp", pool.layout().pp},
          {"ep", pool.layout().ep},
          {"replicas", pool.replicas()},
          {"max_batch", pool.max_batch}};
}

}  // namespace

Service read_service(Object& workload, const Device& device, DataSource* data) {
  Object* software = read<Object*>(workload, "software");
  const auto dtype = [&](std::string_view field) { return find_dtype(read<Choice>(workload, field).name); };
  Service service{.model = read_model(*read<Object*>(workload, "model")),
                  .software = software != nullptr        ? bind<Software>(*software)
                              : device.calibration.ideal ? ideal_software()
                                                         : generic_software(),
                  .weights = dtype("weights"),
                  .activations = dtype(read<Value>(workload, "activations").none() ? "weights" : "activations"),
                  .kv_cache = dtype("kv_cache"),
                  .draft_tokens = read<Count>(workload, "draft_tokens"),
                  .acceptance = read<double>(workload, "acceptance_rate"),
                  .imbalance = read<double>(workload, "routing_imbalance"),
                  .max_ttft = read_optional<Time>(workload, "max_ttft"),
                  .max_tpot = read_optional<Time>(workload, "max_tpot"),
                  .burstiness = read<double>(workload, "burstiness"),
                  .samples = read<Count>(workload, "samples")};
  if (!is_written(workload, "kv_cache")) service.kv_cache = wide_type(device, service.activations);
  if (Object* draft = read<Object*>(workload, "draft_model")) service.draft = read_model(*draft);
  for (const std::string_view field : {"input_tokens", "output_tokens", "samples"})
    need_at_most(workload, field, limits::kRequestTokens);
  need_at_most(workload, "draft_tokens", 1000);
  check_imbalance(workload, service.model);
  if (software != nullptr) {
    need_at_most(*software, "block_tokens", 65'536);
    need_at_most(*software, "most_requests", 1'000'000);
  }
  if (service.burstiness > 10)
    throw Failure(fault_in(workload, "burstiness", Code::Range, "`burstiness` may be at most 10"));
  read_lengths(workload, data, service);
  return service;
}

OfferedLoad read_load(Object& workload, const Service& service) {
  OfferedLoad load{read_optional<Count>(workload, "concurrency").value_or(0),
                   read_optional<Rate>(workload, "rate").value_or(Rate{})};
  if (load.concurrency > 0 && load.rate > Rate{}) {
    throw Failure(fault_in(workload, "rate", Code::Duplicate,
                           text("`{}` has two loads: `concurrency` and `rate`", workload.name()),
                           "keep one, or neither for the most that it can carry"));
  }
  load.recorded = load.concurrency == 0 && service.log != nullptr && service.log->timed &&
                  (service.log->span() > 0 || load.rate == Rate{}) && read<bool>(workload, "recorded_arrivals");
  if (load.recorded && load.rate == Rate{})
    load.rate = real(count_of(service.log->entries)) / Time{std::max(1e-6, service.log->span())};
  return load;
}

PlanSpace read_plan_space(Object& workload) {
  Object& plan = *read<Object*>(workload, "plan");
  PlanSpace space{.colocated = read_pool(plan, {}),
                  .disaggregated = read_list<bool>(plan, "separate"),
                  .offload = read<Value>(plan, "offload"),
                  .offload_at = place_of(plan, "offload")};
  space.prefill = read_pool(*read<Object*>(plan, "prefill"), space.colocated);
  space.decode = read_pool(*read<Object*>(plan, "decode"), space.colocated);
  if (space.disaggregated.empty()) space.disaggregated = {is_written(plan, "prefill") || is_written(plan, "decode")};
  return space;
}

Map describe_fleet(const Fleet& fleet) {
  Map plan = describe_pool(fleet.main);
  if (fleet.prefill) {
    Map prefill = describe_pool(*fleet.prefill);
    prefill.set("device", fleet.prefill->pricer->device().name);
    plan.set("device", fleet.main.pricer->device().name);
    plan = Map{{"prefill", std::move(prefill)}, {"decode", plan}};
  }
  if (const std::optional<MemoryTier>& tier = fleet.main.tier)
    plan.set("offload", tier->host ? Value(Choice{"host"}) : Value(tier->name));
  return plan;
}

}  // namespace xhs::runtime::serving
