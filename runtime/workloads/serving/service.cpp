#include "runtime/workloads/serving/service.h"

#include <span>
#include <unordered_set>

#include "ir/support/text.h"

namespace xhs::runtime::serving {

Lengths lengths_of(Count input, Count output, Count cached) {
  const double in = real(input);
  return {in, real(output), in + real(output) / 2, in * in, in, real(input + output), ratio(cached, input)};
}

Lengths lengths_of(const RequestLog& log, bool caching) {
  constexpr std::size_t kSample = 20'000;
  Lengths lengths;
  std::vector<int> inputs;
  std::unordered_set<Hash> seen;
  double sampled = 0;
  for (const RequestLog::Entry& entry : log.entries) {
    const double in = entry.input;
    const double out = entry.output;
    lengths.input += in;
    lengths.output += out;
    lengths.context += out * (in + out / 2);
    lengths.squared_input += in * in;
    lengths.longest = std::max(lengths.longest, in + out);
    inputs.push_back(entry.input);
    if (inputs.size() > kSample) continue;
    Count known = 0;
    for (const Hash block : std::span(log.blocks).subspan(entry.first_block, entry.block_count))
      known += seen.insert(block).second ? 0 : 1;
    sampled += in;
    lengths.reuse += caching ? std::min(in - 1, real(known * log.block_tokens)) : 0;
  }
  lengths.reuse /= sampled;
  lengths.context /= lengths.output;
  for (double* sum : {&lengths.input, &lengths.output, &lengths.squared_input}) *sum /= real(count_of(inputs));
  const auto high = inputs.begin() + count_of(inputs) * 99 / 100;
  std::ranges::nth_element(inputs, high);
  lengths.long_input = *high;
  return lengths;
}

double Service::gain() const {
  const double tries = real(draft_tokens + 1);
  return acceptance == 1 ? tries : (1 - std::pow(acceptance, tries)) / (1 - acceptance);
}

passes::Stack Service::stack_of(const Model& served, passes::Prediction prediction) const {
  return passes::Stack(served, prediction, weights.empty() ? passes::Storage::AsCheckpoint : passes::Storage::Uniform);
}

passes::Precision Service::precision_of(const Model& served) const {
  const bool as_checkpoint = weights.empty();
  WrittenPrecision products = activations;
  for (const WeightRole role : kWeightRoles) {
    if (as_checkpoint) products[role] = activations.of(role) ? activations.of(role) : served.activations.of(role);
  }
  passes::Precision precision(as_checkpoint ? served.weights : weights, products);
  precision.kv_cache = kv_cache;
  // Engines send tokens to their experts in the type that those compute in, but in no less than a byte.
  const Dtype experts = precision.compute[WeightRole::Experts];
  precision.dispatch = bytes_of(experts) < 1 ? Dtype::Fp8 : experts;
  return precision;
}

std::vector<Dtype> Service::needed_types() const {
  const passes::Precision precision = precision_of(model);
  std::vector<Dtype> needed;
  for (const WeightRole role : {WeightRole::Attention, WeightRole::Mlp, WeightRole::Experts, WeightRole::Recurrent,
                                WeightRole::SharedExperts, WeightRole::Rest}) {
    const bool asked_for = activations.of(role) || weights.of(role);
    const Dtype dtype = asked_for ? precision.compute[role] : result_type(precision.compute[role]);
    if (std::ranges::count(needed, dtype) == 0) needed.push_back(dtype);
  }
  return needed;
}

bool Service::can_run_on(const Device& device) const {
  return device.has(kv_cache) && std::ranges::all_of(needed_types(), [&](Dtype dtype) { return device.has(dtype); });
}

passes::Sharding sharding_of(const Service& service, const Model& model, const Layout& layout) {
  const Count ep = model.experts > 0 ? layout.ep : 1;
  return {.tp = layout.tp,
          .ep = ep,
          .etp = std::max<Count>(1, layout.tp / ep),
          .dispatch = ep > layout.tp ? passes::Dispatch::AllToAll : passes::Dispatch::InPlace,
          .imbalance = service.imbalance};
}

std::optional<Flaw> find_flaw(const Service& service, const Layout& layout) {
  const Model& model = service.model;
  if (std::optional<Flaw> flaw = service.stack.can_shard({.tp = layout.tp, .ep = layout.ep})) return flaw;
  if (layout.pp > model.layers)
    return Flaw{PlanField::Pp,
                text("pp {} is more than the {} of `{}`", layout.pp, counted(model.layers, "layer"), model.name),
                text("use at most {}", model.layers)};
  if (layout.stage_width() % std::min(layout.tp, layout.ep) != 0)
    return Flaw{PlanField::Ep,
                text("ep {} and tp {} share devices, so one must divide the other", layout.ep, layout.tp),
                "use powers of two"};
  return service.stack.can_store(sharding_of(service, model, layout), service.precision_of(model));
}

}  // namespace xhs::runtime::serving
