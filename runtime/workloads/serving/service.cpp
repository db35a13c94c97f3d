#include "runtime/workloads/serving/service.h"

#include <span>
#include <unordered_set>

#include "ir/support/text.h"

namespace xhs::runtime::serving {

Lengths lengths_of(Count input, Count output, Count cached, double spread) {
  const double in = real(input);
  const double out = real(output);
  const double in_reach = real(reach_of(in, spread));
  const double out_reach = real(reach_of(out, spread));
  const auto mean_square = [](double mean, double reach) { return mean * mean + reach * (reach + 1) / 3; };
  return {.input = in,
          .output = out,
          .context = in + mean_square(out, out_reach) / out / 2,
          .squared_input = mean_square(in, in_reach),
          .long_input = in + 0.98 * in_reach,
          .short_output = out - 0.8 * out_reach,
          .longest = in + in_reach + out + out_reach,
          .reuse = ratio(cached, input)};
}

Lengths lengths_of(const RequestLog& log, bool caching, bool answers) {
  constexpr std::size_t kSample = 20'000;
  Lengths lengths;
  std::vector<int> inputs;
  std::vector<double> outputs;
  std::unordered_set<Hash> seen;
  double sampled = 0;
  for (const RequestLog::Entry& entry : log.entries) {
    const double in = entry.input;
    const double out = answers ? entry.output : 1;
    lengths.input += in;
    lengths.output += out;
    lengths.context += out * (in + out / 2);
    lengths.squared_input += in * in;
    lengths.longest = std::max(lengths.longest, in + out);
    inputs.push_back(entry.input);
    outputs.push_back(out);
    if (inputs.size() > kSample) continue;
    Count known = 0;
    for (const Hash block : std::span(log.blocks).subspan(entry.first_block, entry.block_count))
      known += seen.insert(block).second ? 0 : 1;
    sampled += in;
    if ((count_of(inputs) - 1) % log.turns > 0 && caching) {
      const RequestLog::Entry& before = log.entries[inputs.size() - 2];
      lengths.reuse += before.input + (answers ? before.output : 0);
    }
    lengths.reuse += caching ? std::min(in - 1, real(known * log.block_tokens)) : 0;
  }
  lengths.reuse /= sampled;
  lengths.context /= lengths.output;
  for (double* sum : {&lengths.input, &lengths.output, &lengths.squared_input}) *sum /= real(count_of(inputs));
  const auto high = inputs.begin() + count_of(inputs) * 99 / 100;
  std::ranges::nth_element(inputs, high);
  lengths.long_input = *high;
  const auto low = outputs.begin() + count_of(outputs) / 10;
  std::ranges::nth_element(outputs, low);
  lengths.short_output = *low;
  return lengths;
}

double Service::gain() const {
  double tokens = 1;
  double all_kept = 1;
  double chance = acceptance;
  const double decay = acceptance_decay.value_or(software.acceptance_decay);
  for (Count guess = 0; guess < draft_tokens; ++guess, chance *= decay) tokens += all_kept *= chance;
  return tokens;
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
  const bool sparse = model.experts > 0;
  return {.tp = layout.tp,
          .cp = layout.cp,
          .ep = sparse ? layout.ep : 1,
          .etp = sparse ? layout.stage_width() / layout.ep : layout.tp,
          .dispatch = layout.stage_width() > layout.tp ? passes::Dispatch::AllToAll : passes::Dispatch::InPlace,
          .imbalance = service.imbalance,
          .redundant_experts = layout.ep > 1 ? service.redundant_experts : 0,
          .load_spread = service.software.routing_spread};
}

std::optional<Flaw> find_flaw(const Service& service, const Layout& layout) {
  const Model& model = service.model;
  // Redundant experts make any `ep` divide them.
  const Count ep = model.experts > 0 ? 1 : layout.ep;
  if (std::optional<Flaw> flaw = service.stack.can_shard({.tp = layout.tp, .ep = ep})) return flaw;
  if (model.experts == 0 && layout.attention_dp > 1)
    return Flaw{PlanField::Dp, text("`{}` has no experts for copies of attention to share", model.name),
                "use `replicas`"};
  if (layout.pp > model.layers)
    return Flaw{PlanField::Pp,
                text("pp {} is more than the {} of `{}`", layout.pp, counted(model.layers, "layer"), model.name),
                text("use at most {}", model.layers)};
  if (layout.stage_width() % layout.ep != 0)
    return Flaw{PlanField::Ep,
                text("ep {} does not divide a stage's tp x cp x attention_dp = {} x {} x {} devices", layout.ep,
                     layout.tp, layout.cp, layout.attention_dp),
                text("use an `ep` that divides {}, or leave `attention_dp` out", layout.stage_width())};
  return service.stack.can_store(sharding_of(service, model, layout), service.precision_of(model));
}

}  // namespace xhs::runtime::serving
