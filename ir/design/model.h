// A language model. passes/layers/stack.h makes it into operators.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/design/blocks.h"
#include "ir/design/precision.h"

namespace xhs::inline ir {

/// A transformer in a few figures. Without a `stack` they say what its layers are; with one, they describe its first
/// block of each sort.
struct Shorthand {
  Count layers = 0;
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count ffn = 0;
  Count experts = 0;
  Count top_k = 0;
  Count expert_ffn = 0;
  Count shared_experts = 0;
  Count dense_layers = 0;
  Count sliding_window = 0;  ///< 0 for none
  Count full_attention_every = 0;
  std::optional<LatentAttention> latent;
  Count expert_groups = 1;
  Count top_groups = 1;
};

struct Model : Shorthand {
  std::string name;
  Count hidden = 0;
  Count vocab = 0;
  bool gated = true;
  bool tied_embeddings = false;
  Count other_parameters = 0;
  std::vector<ModelBlock> stack;  ///< empty where the shorthand says all
  Count residual_streams = 1;
  Count mtp_layers = 0;
  Count max_context = 0;  ///< 0 if it is not known

  // As its checkpoint is stored and run.
  WrittenPrecision weights;
  WrittenPrecision activations;
  ByRole<std::vector<Count>> unquantised;  ///< the layers that keep a role in 16 bits
  std::optional<Dtype> kv_cache;
  Dtype state_type = Dtype::Fp32;
};

/// The blocks that a shorthand stands for.
std::vector<ModelBlock> expand(const Shorthand& shape);
/// The shorthand that comes nearest to a stack. It expands to the stack if any does.
Shorthand summarise(std::span<const ModelBlock> stack);

/// Whether any of its matrices has the role.
bool has_role(const Model& model, WeightRole role);
WeightRole role_of(const ModelBlock& block);

/// A layer is a block that mixes tokens with the feed-forward block that follows it, or else one block.
std::vector<std::span<const ModelBlock>> pair_into_layers(std::span<const ModelBlock> stack);

}  // namespace xhs::inline ir
