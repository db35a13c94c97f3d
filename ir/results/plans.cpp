#include "ir/results/plans.h"

#include "ir/results/table.h"
#include "ir/support/text.h"

namespace xhs::inline ir {

/// `none` and `host` are choices, so that a requirement can compare with them.
template <>
struct Codec<Offload> {
  static Type type() { return Type::of(Type::Tag::Any); }
  static Offload read(const Value& value, const FieldSource& /*source*/) {
    return value.string() != nullptr ? Offload{.memory = *value.string()} : Offload{value.choice()->name == "host"};
  }
  static Value write(const Offload& offload) {
    return offload.memory.empty() ? Value(Choice{offload.host ? "host" : "none"}) : Value(offload.memory);
  }
};

namespace {

const Fields& pool_widths() {
  static const Rows<PoolPlan> row;
  static const Fields fields = {row(&PoolPlan::tp, "tp"),
                                row(&PoolPlan::pp, "pp"),
                                row(&PoolPlan::ep, "ep"),
                                row(&PoolPlan::attention_dp, "attention_dp").otherwise(1),
                                row(&PoolPlan::cp, "cp").otherwise(1),
                                row(&PoolPlan::replicas, "replicas"),
                                row(&PoolPlan::max_batch, "max_batch"),
                                row(&PoolPlan::token_budget, "token_budget"),
                                row(&PoolPlan::redundant_experts, "redundant_experts"),
                                row(&PoolPlan::dispatcher, "dispatcher"),
                                row(&PoolPlan::two_batch_overlap, "two_batch_overlap"),
                                row(&PoolPlan::offload_weights, "offload_weights"),
                                row(&PoolPlan::attention_on, "attention_on"),
                                row(&PoolPlan::micro_batches, "micro_batches"),
                                row(&PoolPlan::software, "software")};
  return fields;
}

Map write_pool(const PoolPlan& pool) {
  Map map = write_fields(pool_widths(), &pool);
  map.add("device", pool.device);
  return map;
}

PoolPlan read_pool(const Value& value) {
  PoolPlan pool;
  read_fields(pool_widths(), &pool, value);
  if (const Value* device = value.map()->field("device")) pool.device = *device->string();
  return pool;
}

Map write_fleet(const FleetPlan& fleet) {
  Map map = fleet.prefill ? Map{{"prefill", write_pool(*fleet.prefill)}, {"decode", write_pool(fleet.decode)}}
                          : write_fields(pool_widths(), &fleet.decode);
  if (fleet.offload) map.add("offload", Codec<Offload>::write(*fleet.offload));
  return map;
}

Map write_group(const FleetPlan& fleet) {
  Map map{{"device", fleet.decode.device}};
  map.set_all(write_fleet(fleet));
  return map;
}

FleetPlan read_fleet(const Value& value) {
  const Map& map = *value.map();
  const Value* prefill = map.field("prefill");
  FleetPlan fleet{read_pool(prefill != nullptr ? *map.field("decode") : value)};
  if (prefill != nullptr) fleet.prefill = read_pool(*prefill);
  if (const Value* offload = map.field("offload")) fleet.offload = Codec<Offload>::read(*offload, {});
  if (const Value* tokens = map.field("tokens_per_s")) fleet.tokens_per_s = {tokens->number()->value};
  return fleet;
}

std::string in_words(const Map& plan) {
  constexpr std::string_view kUnsaid[] = {"cp 1",
                                          "ep 1",
                                          "etp 1",
                                          "attention_dp 1",
                                          "two_batch_overlap false",
                                          "vp 1",
                                          "sequence_parallel false",
                                          "schedule one_f_one_b",
                                          "schedule interleaved",
                                          "offload none",
                                          "a2a_overlap false",
                                          "fused_experts false",
                                          "cuda_graphs none",
                                          "order pp_outermost"};
  std::vector<std::string> words;
  for (const auto& [key, value] : plan.entries()) {
    const std::string shown = value.map() != nullptr      ? text("({})", in_words(*value.map()))
                              : value.number() != nullptr ? show_exactly(value)
                                                          : show(value);
    const std::string setting = shown == "true" ? show(key) : text("{} {}", show(key), shown);
    if (std::ranges::count(kUnsaid, setting) == 0) words.push_back(setting);
  }
  return join(words);
}

}  // namespace

const Fields& fields_of(Of<ChosenPlan> /*tag*/) {
  using P = ChosenPlan;
  static const Rows<P> row;
  static const Fields fields = {row(&P::tp, "tp"),
                                row(&P::pp, "pp"),
                                row(&P::dp, "dp"),
                                row(&P::cp, "cp"),
                                row(&P::ep, "ep"),
                                row(&P::etp, "etp"),
                                row(&P::vp, "vp"),
                                row(&P::micro_batch, "micro_batch"),
                                row(&P::zero, "zero"),
                                row(&P::recompute, "recompute"),
                                row(&P::sequence_parallel, "sequence_parallel"),
                                row(&P::schedule, "schedule"),
                                row(&P::offload_to, "offload"),
                                row(&P::order, "order"),
                                row(&P::per_domain, "per_domain"),
                                row(&P::sharded_among, "shard_group"),
                                row(&P::dispatcher, "dispatcher"),
                                row(&P::a2a_overlap, "a2a_overlap"),
                                row(&P::fused_experts, "fused_experts"),
                                row(&P::cuda_graphs, "cuda_graphs"),
                                row(&P::fp8_attention, "fp8_attention"),
                                row(&P::narrow_gradients, "narrow_gradients"),
                                row(&P::narrow_moments, "narrow_moments"),
                                row(&P::chunked_logits, "chunked_logits"),
                                row(&P::offload_activations, "offload_activations"),
                                row(&P::recompute_modules, "recompute_modules"),
                                row(&P::recompute_layers, "recompute_layers"),
                                row(&P::global_batch, "global_batch")};
  return fields;
}

const Fields& fields_of(Of<ProcessGrid> /*tag*/) {
  static const Rows<ProcessGrid> row;
  static const Fields fields = {row(&ProcessGrid::px, "px"), row(&ProcessGrid::py, "py"), row(&ProcessGrid::pz, "pz")};
  return fields;
}

const Fields& fields_of(Of<TracePlan> /*tag*/) {
  static const Fields fields = {Rows<TracePlan>()(&TracePlan::ranks, "ranks")};
  return fields;
}

const Fields& fields_of(Of<CollectivePlan> /*tag*/) {
  using P = CollectivePlan;
  static const Rows<P> row;
  static const Fields fields = {row(&P::algorithm, "algorithm"), row(&P::ranks, "ranks"),
                                row(&P::sampled_pairs, "sampled_pairs")};
  return fields;
}

const Fields& fields_of(Of<KernelPlan> /*tag*/) {
  static const Fields fields = {Rows<KernelPlan>()(&KernelPlan::device, "device")};
  return fields;
}

const Fields& fields_of(Of<RlPlan> /*tag*/) {
  using P = RlPlan;
  static const Rows<P> row;
  static const Fields fields = {row(&P::placement, "placement"), row(&P::generation_devices, "generation_devices"),
                                row(&P::training_devices, "training_devices"), row(&P::generation, "generation"),
                                row(&P::training, "training")};
  return fields;
}

ServingPlan Codec<ServingPlan>::read(const Value& value, const FieldSource& /*source*/) {
  ServingPlan plan{read_fleet(value)};
  if (const Value* groups = value.map()->field("groups"))
    std::ranges::transform(groups->list()->values(), std::back_inserter(plan.groups), read_fleet);
  return plan;
}

Value Codec<ServingPlan>::write(const ServingPlan& plan) {
  List groups;
  for (const FleetPlan& fleet : plan.groups) {
    Map group = write_group(fleet);
    group.add("tokens_per_s", fleet.tokens_per_s);
    groups.add(std::move(group));
  }
  Map map = write_fleet(plan);
  if (groups.size() > 0) map.add("groups", std::move(groups));
  return map;
}

GraphPlan Codec<GraphPlan>::read(const Value& value, const FieldSource& source) {
  const std::vector<Map::Entry>& entries = value.map()->entries();
  GraphPlan plan{Codec<Mapper>::read(entries.front().second, source)};
  for (const auto& [name, count] : std::span(entries).subspan(1))
    plan.devices.emplace_back(show(name), Codec<Count>::read(count, source));
  return plan;
}

Value Codec<GraphPlan>::write(const GraphPlan& plan) {
  Map map{{"mapper", Codec<Mapper>::write(plan.mapper)}};
  for (const auto& [name, count] : plan.devices) map.add(name, count);
  return map;
}

std::string plan_in_words(const ChosenPlan& plan) { return in_words(to_map(plan)); }

std::string plan_in_words(const ServingPlan& plan) {
  std::vector<std::string> groups;
  groups.reserve(plan.groups.size());
  for (const FleetPlan& fleet : plan.groups) groups.push_back(in_words(write_group(fleet)));
  return groups.empty() ? in_words(write_fleet(plan)) : join(groups, "; ");
}

std::string plan_in_words(const AnyResults& results) {
  if (const auto* served = std::get_if<ServingResults>(&results)) return plan_in_words(served->plan);
  return std::visit([](const auto& own) { return in_words(*value_of(own.plan).map()); }, results);
}

std::string in_words(const ByName<Dtype>& types) {
  ByName<std::vector<std::string>> roles;
  for (const auto& [role, dtype] : types) {
    const bool table = role == name_of(WeightRole::Embedding) || role == name_of(WeightRole::Head);
    if (!table || low_precision(dtype)) entry_named(roles, dtype_name(dtype)).push_back(role);
  }
  std::vector<std::string> words;
  for (const auto& [dtype, own] : roles) words.push_back(roles.size() > 1 ? text("{} ({})", dtype, join(own)) : dtype);
  return join(words, ", ", " and ");
}

}  // namespace xhs::inline ir
