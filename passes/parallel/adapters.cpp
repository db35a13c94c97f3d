#include "passes/parallel/adapters.h"

namespace xhs::passes {
namespace {

using ops::Node;
using ops::Phase;

/// Null unless the node multiplies by a weight that gets an adapter. Routers and the head get none.
const ops::Gemm* adapted_products(const ops::Block& block, const Node& node) {
  const bool of_a_layer = node.purpose == ops::Purpose::Projection || node.purpose == ops::Purpose::Expert;
  const bool by_a_weight = node.inputs.size() > 1 && block.tensors[node.inputs[1].tensor].is_weight();
  return node.phase == Phase::Forward && of_a_layer && by_a_weight ? ops::products_of(node.op) : nullptr;
}

}  // namespace

double adapter_weights(const Stack& stack, Count rank) {
  double weights = 0;
  for (int kind = Stack::kFirstLayer; kind < stack.blocks(); ++kind) {
    const ops::Block block = stack.lower(kind, {.tokens = {.prompts = {1, 1}}});
    for (const Node& node : block.nodes) {
      const ops::Gemm* products = adapted_products(block, node);
      if (products == nullptr) continue;
      const double matrices = block.tensors[node.inputs[1].tensor].elements / (products->k * products->n);
      weights += real(stack.count(kind)) * matrices * real(rank) * (products->k + products->n);
    }
  }
  return weights;
}

void freeze(ops::Block& block, const Adapters& adapters) {
  const double rank = real(adapters.rank);
  std::vector<Node> nodes;
  std::vector<Node> going_back;
  for (const Node& node : block.nodes) {
    if (node.phase == Phase::WeightGradient) {
      // The gradient of A reads what that of W did, so the same activations are kept.
      const ops::Gemm& whole = *ops::products_of(node.op);
      if (node.purpose != ops::Purpose::Projection && node.purpose != ops::Purpose::Expert) continue;
      const ops::Gemm of_a{whole.m, rank, whole.k, result_type(whole.dtype), whole.batch};
      nodes.push_back(node);
      nodes.back().op = std::holds_alternative<ops::GroupedGemm>(node.op) ? ops::Op(ops::GroupedGemm{of_a}) : of_a;
      continue;
    }
    nodes.push_back(node);
    const ops::Gemm* whole = adapted_products(block, node);
    if (whole == nullptr) continue;
    const auto beside = [&](Phase phase, const ops::Op& op) {
      (phase == Phase::Forward ? nodes : going_back)
          .push_back({"adapter", op, node.purpose, phase, {}, {}, node.count});
    };
    const auto product = [&](Phase phase, double m, double n, double k) {
      const ops::Gemm own{m, n, k, result_type(whole->dtype), whole->batch};
      beside(phase, std::holds_alternative<ops::GroupedGemm>(node.op) ? ops::Op(ops::GroupedGemm{own}) : own);
    };
    product(Phase::Forward, whole->m, rank, whole->k);
    product(Phase::Forward, whole->m, whole->n, rank);
    product(Phase::Backward, whole->m, rank, whole->n);
    product(Phase::Backward, whole->m, whole->k, rank);
    product(Phase::WeightGradient, rank, whole->n, whole->m);
    if (bytes_of(adapters.frozen) >= bytes_of(whole->dtype)) continue;
    // Narrower weights are widened for each pass (Dettmers et al., 2023).
    const Bytes traffic{whole->k * whole->n * whole->batch * (bytes_of(adapters.frozen) + bytes_of(whole->dtype))};
    nodes.push_back(
        {"widen", ops::Elementwise{.traffic = traffic}, ops::Purpose::Plain, Phase::Forward, {}, {}, node.count});
    going_back.push_back(nodes.back());
    going_back.back().phase = Phase::Backward;
  }
  nodes.insert(nodes.end(), going_back.begin(), going_back.end());
  block.nodes = std::move(nodes);
}

}  // namespace xhs::passes
