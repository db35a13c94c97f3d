#include "passes/layers/layer.h"

namespace xhs::passes {
namespace {

Dtype activations_of(const ByRole<Dtype>& compute) { return result_type(compute[WeightRole::Attention]); }

ByRole<Dtype> arithmetic_of(const WrittenPrecision& stored, const WrittenPrecision& products) {
  ByRole<Dtype> types;
  for (const WeightRole role : kWeightRoles)
    types[role] = products.of(role).value_or(usual_arithmetic(stored.of(role).value_or(Dtype::Bf16)));
  return types;
}

ByRole<Dtype> all_layers_in(Dtype dtype) {
  ByRole<Dtype> types;
  types.values.fill(dtype);
  types[WeightRole::Embedding] = types[WeightRole::Head] = result_type(dtype);
  return types;
}

}  // namespace

Precision::Precision(const WrittenPrecision& stored, const WrittenPrecision& products)
    : compute(arithmetic_of(stored, products)), activations(activations_of(compute)) {
  for (const WeightRole role : kWeightRoles) weights[role] = stored.of(role).value_or(Dtype::Bf16);
}

Precision::Precision(Dtype dtype) : compute(all_layers_in(dtype)), weights(compute), activations(result_type(dtype)) {}

}  // namespace xhs::passes
