#include "ir/ops/block.h"

namespace xhs::ops {
namespace {

bool is_held(const Tensor& tensor, bool tied_copy) {
  return tensor.is_weight() && (tied_copy || tensor.kind != Tensor::Kind::TiedWeight);
}

}  // namespace

Weights weights_of(const Block& block, bool tied_copy) {
  Weights weights;
  for (const Tensor& tensor : block.tensors) {
    if (tensor.kind == Tensor::Kind::ExpertWeight) {
      weights.expert += tensor.elements;
    } else if (is_held(tensor, tied_copy)) {
      weights.dense += tensor.elements;
    }
  }
  return weights;
}

Bytes weight_bytes_of(const Block& block, bool tied_copy) {
  Bytes bytes;
  for (const Tensor& tensor : block.tensors) {
    if (is_held(tensor, tied_copy)) bytes += tensor.bytes();
  }
  return bytes;
}

Flops flops_of(const Block& block, Phase phase) {
  Flops flops;
  for (const Node& node : block.nodes) {
    if (node.phase == phase) flops += node.count * flops_of(node.op);
  }
  return flops;
}

Flops trained_flops_of(const Block& block) {
  Flops flops;
  for (const Node& node : block.nodes) {
    if (!std::holds_alternative<Indexing>(node.op)) flops += 3 * node.count * flops_of(node.op);
  }
  return flops;
}

}  // namespace xhs::ops
