// The pieces that layers are made of. Sizes are one rank's. A layer says which layout each operator needs, and the
// shard pass later inserts the collectives that provide it.
#pragma once

#include "passes/layers/layer.h"

namespace xhs::passes {

using ops::Layout;
using ops::Operand;
using ops::Purpose;
using ops::TensorId;

/// How tensor parallelism divides a matrix of weights (Shoeybi et al., 2019).
enum class Split : std::uint8_t {
  Columns,  ///< it needs all of its input, and gives some of the features
  Rows,     ///< it takes some of the features, and gives a partial sum
  None,     ///< each rank has the whole matrix, and applies it to the tokens that it holds
};

class BlockBuilder {
 public:
  BlockBuilder(std::string_view name, const Lowering& lowering, const Model& model);

  const Lowering& lowering() const { return lowering_; }
  const Sharding& sharding() const { return lowering_.sharding; }
  const Precision& precision() const { return lowering_.precision; }
  double tp() const { return real(lowering_.sharding.tp); }
  double hidden() const { return hidden_; }
  /// The tokens of this rank's tensor-parallel group.
  double tokens() const { return tokens_; }
  /// How the activations between layers lie.
  Layout stream() const { return stream_; }

  /// `width` values of each token that a rank holds in this layout.
  TensorId activation(std::string_view name, double width, Layout layout);
  TensorId tensor(ops::Tensor tensor);
  TensorId weight(std::string_view name, double elements, Dtype dtype,
                  ops::Tensor::Kind kind = ops::Tensor::Kind::Weight);
  double elements(TensorId tensor) const { return block_.tensors[tensor].elements; }

  Operand use(TensorId tensor) const { return block_.use(tensor); }
  Operand use(TensorId tensor, Layout needed) const { return {tensor, effective(needed)}; }
  static Operand saved(Operand operand) {
    operand.saved = true;
    return operand;
  }

  void add(std::string_view name, const ops::Op& op, Purpose purpose, ops::Operands inputs, ops::Operands outputs,
           double count = 1);
  /// Kernels that read and write so many activations in all.
  ops::Elementwise moving(double elements, double launches = 1) const;

  /// A matrix of `in` x `out` weights on this rank. The node and its output take the name.
  TensorId linear(std::string_view name, TensorId input, double in, double out, Split split, WeightRole role);
  /// A kernel that reads its inputs once and gives `width` values for each token, with `weights` small weights.
  TensorId pointwise(std::string_view name, ops::Operands inputs, double width, Layout layout, double weights = 0);
  /// What a layer takes from the residual stream.
  TensorId norm(TensorId input);
  /// Adds a layer's result to the activations that it was given.
  TensorId residual(TensorId input, TensorId result);
  /// An MLP whose inner features the ranks divide. Its result is a partial sum.
  TensorId feed_forward(TensorId input, Count whole_width, bool gated, WeightRole role);

  /// One rank's share of the inputs of a matrix, which must be whole blocks of its scales. Engines pad it to whole rows
  /// of them, and cannot load it if it cuts through a square.
  double share_of_inputs(Count inputs, Count ranks, WeightRole role);
  /// The first share that cut through a block.
  const std::optional<Flaw>& cut_block() const { return cut_block_; }

  /// The activations that the block before hands over.
  TensorId input();
  ops::Block finish(TensorId output);

 private:
  /// A rank without tensor-parallel peers has all of everything.
  Layout effective(Layout layout) const { return lowering_.sharding.tp == 1 ? Layout::Whole : layout; }
  double rows(Layout layout) const { return layout == Layout::Tokens ? tokens_ / tp() : tokens_; }

  TensorId collapse_streams(TensorId input);

  const Lowering& lowering_;
  double hidden_;
  double streams_;
  double tokens_;
  Layout stream_;
  ops::Block block_;
  std::optional<Flaw> cut_block_;
};

}  // namespace xhs::passes
