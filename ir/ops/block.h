// A block is one kind of layer on one rank: its operators in the order that they run, and the tensors between them. A
// program is runs of blocks. Time, memory, FLOPs, weights and exports are all folds over these.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <string>
#include <vector>

#include "ir/ops/op.h"

namespace xhs::ops {

/// How the ranks of a tensor-parallel group hold a tensor between them.
enum class Layout : std::uint8_t {
  Whole,     ///< each has all of it
  Tokens,    ///< each has some of its rows
  Features,  ///< each has some of its columns
  Partial,   ///< each has one term of a sum
};
inline constexpr std::string_view kLayoutNames[] = {"whole", "tokens", "features", "partial"};

struct Tensor {
  enum class Kind : std::uint8_t {
    Activation,
    Logits,
    Gradient,
    Weight,
    ExpertWeight,  ///< divided among the expert-parallel ranks, so it has fewer replicas
    TiedWeight,    ///< the embedding table again; a copy only where the embedding is on another stage
  };
  static constexpr std::string_view kKindNames[] = {"activation", "logits",        "gradient",
                                                    "weight",     "expert_weight", "tied_weight"};
  std::string_view name;
  double elements = 0;  ///< on this rank
  Dtype dtype = Dtype::Bf16;
  Layout layout = Layout::Whole;
  Kind kind = Kind::Activation;

  friend bool operator==(const Tensor&, const Tensor&) = default;
  Bytes bytes() const { return {elements * bytes_of(dtype)}; }
  bool is_weight() const { return kind >= Kind::Weight; }
};

using TensorId = std::int16_t;
inline constexpr TensorId kNoTensor = -1;

/// A node's use of a tensor. The shard pass meets what the use asks for.
struct Operand {
  TensorId tensor = kNoTensor;
  Layout layout = Layout::Whole;  ///< that the node needs
  bool saved = false;             ///< the node's backward pass reads it
  bool all_keys = false;          ///< the node needs the shard of every context-parallel rank

  friend bool operator==(const Operand&, const Operand&) = default;
};

/// A short list that a node holds in place, so that blocks are cheap to make and to copy.
class Operands {
 public:
  static constexpr int kCapacity = 5;

  Operands() = default;
  Operands(std::initializer_list<Operand> operands) {
    for (const Operand& operand : operands) push_back(operand);
  }
  void push_back(const Operand& operand) {
    assert(size_ < kCapacity);
    items_[size_++] = operand;
  }
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Operand* begin() { return items_.data(); }
  Operand* end() { return begin() + size_; }
  const Operand* begin() const { return items_.data(); }
  const Operand* end() const { return begin() + size_; }
  const Operand& operator[](int index) const { return items_[index]; }
  friend bool operator==(const Operands& a, const Operands& b) { return std::ranges::equal(a, b); }

 private:
  std::array<Operand, kCapacity> items_;
  std::uint8_t size_ = 0;
};

/// The part of a layer that a node belongs to. It decides which of the software's figures price the node, and what the
/// passes do with it.
enum class Purpose : std::uint8_t {
  Plain,       ///< no framework stands between it and the device
  Projection,  ///< a product with dense weights
  Pointwise,   ///< a norm, rotary positions or an activation function
  Residual,
  Attention,  ///< fused, or the products and the softmax apart
  Sequence,   ///< other work along the sequence: a scan, an indexer, a custom block's
  Routing,    ///< the router, and sorting tokens to their experts and back
  Expert,
  Embedding,
  Head,  ///< the logits, and the loss or the sampling
  Optimizer,
  Transfer,  ///< inserted by a pass
};
inline constexpr std::string_view kPurposeNames[] = {"plain",     "projection", "pointwise", "residual",
                                                     "attention", "sequence",   "routing",   "expert",
                                                     "embedding", "head",       "optimizer", "transfer"};

enum class Phase : std::uint8_t {
  Forward,
  Recompute,
  Backward,
  WeightGradient,  ///< backward work that nothing upstream waits for
  Update,          ///< once in a step
};
inline constexpr std::string_view kPhaseNames[] = {"forward", "recompute", "backward", "weight_gradient", "update"};

struct Node {
  std::string_view name;  ///< like a tensor's, a view of text that outlives the block
  Op op;
  Purpose purpose = Purpose::Plain;
  Phase phase = Phase::Forward;
  Operands inputs;
  Operands outputs;
  double count = 1;  ///< times that it runs

  friend bool operator==(const Node&, const Node&) = default;
};

struct Block {
  std::string name;
  std::vector<Node> nodes;
  std::vector<Tensor> tensors;
  TensorId input = kNoTensor;
  TensorId output = kNoTensor;
  TensorId output_gradient = kNoTensor;  ///< what the backward pass is given

  friend bool operator==(const Block&, const Block&) = default;
  TensorId add(Tensor tensor) {
    tensors.push_back(tensor);
    return static_cast<TensorId>(tensors.size() - 1);
  }
  /// A tensor as it lies.
  Operand use(TensorId tensor) const { return {tensor, tensors[tensor].layout}; }
};

/// Blocks are never averaged, and never unrolled.
struct Program {
  struct Run {
    int block = 0;
    Count count = 1;

    friend bool operator==(const Run&, const Run&) = default;
  };
  /// What the ranks of one pipeline stage run without a break.
  struct Chunk {
    Count stage = 0;
    std::vector<Run> runs;

    friend bool operator==(const Chunk&, const Chunk&) = default;
  };
  std::vector<Block> blocks;
  std::vector<Chunk> chunks;  ///< in the order of a forward pass

  friend bool operator==(const Program&, const Program&) = default;
};

/// Visits each node as often as the program runs its block.
template <class Visit>
void for_each_node(const Program& program, Visit visit) {
  for (const Program::Chunk& chunk : program.chunks) {
    for (const Program::Run& run : chunk.runs) {
      for (Count i = 0; i < run.count; ++i) std::ranges::for_each(program.blocks[run.block].nodes, visit);
    }
  }
}

/// A program of one operator.
inline Program program_of(std::string_view name, const Op& op) {
  Program program;
  program.blocks.push_back({std::string(name), {Node{name, op}}});
  program.chunks.push_back({0, {Program::Run{}}});
  return program;
}

/// The weights that one rank holds, in elements.
struct Weights {
  double dense = 0;
  double expert = 0;

  double total() const { return dense + expert; }
  friend Weights operator+(const Weights& a, const Weights& b) { return {a.dense + b.dense, a.expert + b.expert}; }
  friend Weights operator*(double factor, const Weights& a) { return {factor * a.dense, factor * a.expert}; }
};

/// With `tied_copy`, a tied table counts as a copy of its own.
Weights weights_of(const Block& block, bool tied_copy);
Bytes weight_bytes_of(const Block& block, bool tied_copy);

/// Of the nodes of one phase.
Flops flops_of(const Block& block, Phase phase);
/// Of a forward block with its backward pass, at two products for each that went forward. An indexer is left out, since
/// it is trained apart.
Flops trained_flops_of(const Block& block);

}  // namespace xhs::ops
