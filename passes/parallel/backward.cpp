#include "passes/parallel/backward.h"

#include <llvm/ADT/SmallVector.h>

namespace xhs::passes {
namespace {

using ops::kNoTensor;
using ops::Layout;
using ops::Node;
using ops::Operand;
using ops::Operands;
using ops::Phase;
using ops::Purpose;
using ops::Tensor;
using ops::TensorId;

/// The traffic of a streaming kernel going backward, over that going forward.
double backward_traffic(Purpose purpose) {
  switch (purpose) {
    case Purpose::Embedding: return 1;     // it scatters the rows that it gathered
    case Purpose::Attention: return 1.25;  // the softmax also reads its own result
    case Purpose::Head: return 2;          // each pass over the logits also writes their gradient
    default: return 1.5;                   // to a read and a write, it adds a read of the gradient
  }
}

Collective conjugate(Collective kind) {
  if (kind == Collective::AllGather) return Collective::ReduceScatter;
  return kind == Collective::ReduceScatter ? Collective::AllGather : kind;
}

const ops::Collective* gather_along(const Node& node, ops::Axis axis) {
  const auto* collective = std::get_if<ops::Collective>(&node.op);
  const bool matches = collective != nullptr && collective->kind == Collective::AllGather && collective->axis == axis;
  return matches ? collective : nullptr;
}

class Differentiator {
 public:
  explicit Differentiator(ops::Block& block) : block_(block), known_(block.tensors.size()) {}

  void run() {
    const auto forward_nodes = static_cast<int>(block_.nodes.size());
    for (int index = 0; index < forward_nodes; ++index) {
      for (const Operand& output : block_.nodes[index].outputs) known_[output.tensor].producer = index;
    }
    if (block_.output != kNoTensor) block_.output_gradient = gradient_of(block_.output);
    for (int index = forward_nodes - 1; index >= 0; --index) differentiate(Node(block_.nodes[index]));
  }

 private:
  /// Of a tensor of the forward pass.
  struct Known {
    int producer = -1;
    TensorId gradient = kNoTensor;
    TensorId gathered_again = kNoTensor;
  };

  TensorId gradient_of(TensorId tensor) {
    TensorId& gradient = known_[tensor].gradient;
    if (gradient != kNoTensor) return gradient;
    Tensor like = block_.tensors[tensor];
    if (like.kind != Tensor::Kind::Logits) like.kind = Tensor::Kind::Gradient;
    if (like.layout == Layout::Partial) like.layout = Layout::Whole;
    like.dtype = result_type(like.dtype);
    return gradient = block_.add(like);
  }

  void emit(const Node& forward, const ops::Op& op, Phase phase, const Operands& inputs, const Operands& outputs) {
    block_.nodes.emplace_back(forward.name, op, forward.purpose, phase, inputs, outputs, forward.count);
  }

  /// Ranks that used the same tensor for different features each have one term of its gradient.
  void sum_terms(TensorId tensor) {
    const TensorId terms = known_[tensor].gradient;
    if (block_.tensors[terms].layout != Layout::Partial) return;
    Tensor sum = block_.tensors[terms];
    sum.layout = Layout::Whole;
    known_[tensor].gradient = block_.add(sum);
    emit({.name = sum.name, .purpose = Purpose::Transfer},
         ops::Collective{Collective::AllReduce, ops::Axis::Tensor, sum.bytes()}, Phase::Backward, {block_.use(terms)},
         {block_.use(known_[tensor].gradient)});
  }

  Operands incoming_gradients(const Node& node) {
    Operands gradients;
    for (const Operand& output : node.outputs) {
      if (known_[output.tensor].gradient == kNoTensor) continue;
      if (gather_along(node, ops::Axis::Tensor) == nullptr) sum_terms(output.tensor);  // a reduce-scatter sums them
      gradients.push_back(block_.use(known_[output.tensor].gradient));
    }
    return gradients;
  }

  Operand outgoing_gradient(const Node& node, TensorId input) {
    const TensorId gradient = gradient_of(input);
    const bool divides = !node.outputs.empty() && block_.tensors[node.outputs[0].tensor].layout != Layout::Whole;
    if (divides && block_.tensors[input].layout == Layout::Whole) block_.tensors[gradient].layout = Layout::Partial;
    return block_.use(gradient);
  }

  /// What was gathered is not kept. A weight's gradient is taken to read the rank's own tokens, since frameworks gather
  /// the rest beside the input's gradient. Keys go round their ring again.
  Operand saved_value(TensorId tensor) {
    if (known_[tensor].producer < 0) return block_.use(tensor);
    const Node& producer = block_.nodes[known_[tensor].producer];
    if (gather_along(producer, ops::Axis::Tensor) != nullptr) return producer.inputs[0];
    if (gather_along(producer, ops::Axis::Context) == nullptr) return block_.use(tensor);
    TensorId& again = known_[tensor].gathered_again;
    if (again == kNoTensor) {
      const Node gather = producer;
      again = block_.add(block_.tensors[tensor]);
      emit(gather, gather.op, Phase::Backward, gather.inputs, {block_.use(again)});
    }
    return block_.use(again);
  }

  void differentiate(const Node& node) {
    const Operands gradients = incoming_gradients(node);
    if (const ops::Gemm* products = ops::products_of(node.op))
      return differentiate_products(node, *products, gradients);
    ops::Op op = node.op;
    if (auto* collective = std::get_if<ops::Collective>(&op)) {
      if (collective->kind == Collective::AllReduce) {  // every term has the gradient of the sum
        known_[node.inputs[0].tensor].gradient = gradients[0].tensor;
        return;
      }
      collective->kind = conjugate(collective->kind);
    } else if (auto* attention = std::get_if<ops::Attention>(&op)) {
      attention->backward = true;
    } else if (auto* scan = std::get_if<ops::Scan>(&op)) {
      scan->backward = true;
    } else if (auto* indexing = std::get_if<ops::Indexing>(&op)) {
      // It learns from the keys that it chose, with a gradient for each side of their products (DeepSeek-V3.2, 2025).
      indexing->keys = 2 * std::min(indexing->keys, indexing->chosen);
    } else if (auto* elementwise = std::get_if<ops::Elementwise>(&op)) {
      elementwise->traffic = elementwise->traffic * backward_traffic(node.purpose);
      elementwise->launches *= backward_traffic(node.purpose);
      elementwise->arithmetic = 2 * elementwise->arithmetic;
    }
    Operands inputs = gradients;
    Operands outputs;
    for (const Operand& input : node.inputs) {
      if (input.saved) inputs.push_back(saved_value(input.tensor));
      if (!block_.tensors[input.tensor].is_weight()) outputs.push_back(outgoing_gradient(node, input.tensor));
    }
    for (const Operand& output : node.outputs) {
      if (output.saved) inputs.push_back(block_.use(output.tensor));
    }
    emit(node, op, Phase::Backward, inputs, outputs);
  }

  /// For Y = X W: dX = dY W', and dW = X' dY.
  void differentiate_products(const Node& node, const ops::Gemm& forward, const Operands& gradients) {
    const auto shaped = [&](double m, double n, double k) -> ops::Op {
      const ops::Gemm products{m, n, k, forward.dtype, forward.batch};
      if (std::holds_alternative<ops::GroupedGemm>(node.op)) return ops::GroupedGemm{products};
      return products;
    };
    const TensorId x = node.inputs[0].tensor;
    const TensorId w = node.inputs[1].tensor;
    const Operands for_x = {gradients[0], saved_value(w)};
    emit(node, shaped(forward.m, forward.k, forward.n), Phase::Backward, for_x, {outgoing_gradient(node, x)});
    const Operands for_w = {gradients[0], saved_value(x)};
    if (block_.tensors[w].is_weight()) {
      emit(node, shaped(forward.k, forward.n, forward.m), Phase::WeightGradient, for_w, {});
    } else {
      emit(node, shaped(forward.k, forward.n, forward.m), Phase::Backward, for_w, {outgoing_gradient(node, w)});
    }
  }

  ops::Block& block_;
  llvm::SmallVector<Known, 48> known_;
};

}  // namespace

void add_backward(ops::Block& block) { Differentiator(block).run(); }

}  // namespace xhs::passes
