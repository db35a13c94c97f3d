// A model as its actual layers: the few distinct blocks that it has, and the order in which they come.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "passes/layers/layer.h"

namespace xhs::passes {

/// How often each block of a stack comes in some part of it.
using Mix = llvm::SmallVector<Count, 6>;

class Stack {
 public:
  /// Blocks are numbered with the model's two ends first.
  static constexpr int kEmbedding = 0;
  static constexpr int kHead = 1;
  static constexpr int kFirstLayer = 2;

  explicit Stack(const Model& model);

  const Model& model() const { return model_; }
  int blocks() const { return static_cast<int>(kinds_.size()); }
  /// The block of each layer, without the ends.
  const std::vector<int>& order() const { return order_; }
  Count layers() const { return count_of(order_); }
  /// How often the model has a block.
  Count count(int block) const { return kinds_[block].count; }
  /// The same among the layers from `first` up to `end`.
  Count count(int block, Count first, Count end) const {
    const std::vector<Count>& before = kinds_[block].before;
    return before.empty() ? 0 : before[end] - before[first];
  }
  bool uniform() const { return blocks() == kFirstLayer + 1; }

  /// The forward pass, before the shard pass.
  ops::Block lower(int block, const Lowering& lowering) const;
  /// The bytes that a block keeps for a request of so many tokens, on one rank.
  Bytes state(int block, const Sharding& sharding, double tokens, Dtype dtype) const;
  std::optional<Flaw> can_shard(const Sharding& sharding) const;

  double parameters() const;
  /// The weights that one token uses.
  double active_parameters() const;
  /// Of the whole model's forward pass, with causal attention.
  Flops forward_flops(const Tokens& tokens) const;

 private:
  struct Kind {
    std::string name;
    std::vector<std::shared_ptr<const Layer>> layers;
    Count count = 0;
    std::vector<Count> before;  ///< how often it comes before each layer; empty for the ends
  };

  template <class... Layers>
  int add_kind(Layers... layers);

  Model model_;
  std::vector<Kind> kinds_;
  std::vector<int> order_;
};

}  // namespace xhs::passes
