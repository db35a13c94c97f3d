// A model as its actual layers: the few distinct blocks that it has, and the order in which they come.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include "passes/layers/layer.h"

namespace xhs::passes {

/// How often each block of a stack comes in some part of it.
using Mix = llvm::SmallVector<Count, 6>;

/// What a stack does with a model's `mtp_layers`.
enum class Prediction : std::uint8_t {
  Without,
  Appended,  ///< they follow the other layers, and the head predicts for each, as in training
  Alone,     ///< they are its only layers, as in a draft
};

/// Whether layers keep in 16 bits what their checkpoint does.
enum class Storage : std::uint8_t { Uniform, AsCheckpoint };

class Stack {
 public:
  /// Blocks are numbered with the model's two ends first.
  static constexpr int kEmbedding = 0;
  static constexpr int kHead = 1;
  static constexpr int kFirstLayer = 2;

  explicit Stack(const Model& model, Prediction prediction = Prediction::Without, Storage storage = Storage::Uniform);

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

  /// Residual connections, of which a transformer's layer has two.
  Count sublayers() const { return sublayers_; }
  /// Every `tp` that a search tries divides it.
  Count heads() const;

  /// The forward pass, before the shard pass.
  ops::Block lower(int block, const Lowering& lowering) const;
  /// What a block keeps for a request of so many tokens, on one rank.
  State state(int block, const Sharding& sharding, double tokens, Dtype kv_cache) const;
  /// The same for all layers.
  State state(const Sharding& sharding, double tokens, Dtype kv_cache) const;
  std::optional<Flaw> can_shard(const Sharding& sharding) const;
  /// Whether every rank's weights are whole blocks of their scales.
  std::optional<Flaw> can_store(const Sharding& sharding, const Precision& precision) const;

  double parameters() const;
  Bytes weight_bytes(const Precision& precision) const;
  /// The weights that one token uses.
  double active_parameters() const;
  /// Of the whole model's forward and backward passes, with causal attention.
  Flops trained_flops(const Tokens& tokens) const;

 private:
  struct Kind {
    std::string name;
    std::vector<std::shared_ptr<const Layer>> layers;
    ByRole<bool> unquantised;
    Count count = 0;
    std::vector<Count> before;  ///< how often it comes before each layer; empty for the ends
  };

  int add_kind(std::vector<std::shared_ptr<const Layer>> layers);
  void count_kinds();
  ops::Block lower(int block, const Lowering& lowering, std::optional<Flaw>* cut_block) const;

  Model model_;
  std::vector<Kind> kinds_;
  std::vector<int> order_;
  Count sublayers_ = 0;
};

}  // namespace xhs::passes
