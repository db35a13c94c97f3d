#include "passes/parallel/liveness.h"

#include <llvm/ADT/SmallVector.h>

namespace xhs::passes {
namespace {

/// By the positions of nodes.
struct Lifetime {
  int first = -1;
  int last = -1;

  void touch(int position) {
    if (first < 0) first = position;
    last = position;
  }
};

}  // namespace

Activations live_activations(const ops::Block& block) {
  using Kind = ops::Tensor::Kind;
  const auto nodes = static_cast<int>(block.nodes.size());
  llvm::SmallVector<Lifetime, 128> lifetimes(block.tensors.size());
  int forward_nodes = 0;
  for (int position = 0; position < nodes; ++position) {
    const ops::Node& node = block.nodes[position];
    if (node.phase == ops::Phase::Forward) ++forward_nodes;
    for (const ops::Operand& input : node.inputs) lifetimes[input.tensor].touch(position);
    for (const ops::Operand& output : node.outputs) lifetimes[output.tensor].touch(position);
  }
  Activations activations;
  if (block.input != ops::kNoTensor) {
    lifetimes[block.input].first = 0;
    activations.input = block.tensors[block.input].bytes();
  }
  if (block.output_gradient != ops::kNoTensor) lifetimes[block.output_gradient].first = forward_nodes;

  llvm::SmallVector<Bytes, 128> growth(nodes + 1);
  for (std::size_t id = 0; id < lifetimes.size(); ++id) {
    const ops::Tensor& tensor = block.tensors[id];
    const auto [first, last] = lifetimes[id];
    if (tensor.kind == Kind::Logits) activations.logits = tensor.elements;
    if (last < 0 || tensor.kind == Kind::Logits || tensor.is_weight()) continue;
    if (first < forward_nodes && last >= forward_nodes) activations.kept += tensor.bytes();
    growth[first] += tensor.bytes();
    growth[last + 1] -= tensor.bytes();
  }
  Bytes live;
  for (const Bytes step : growth) {
    live += step;
    activations.working = std::max(activations.working, live - activations.kept);
  }
  return activations;
}

}  // namespace xhs::passes
