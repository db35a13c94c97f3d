// A transformer's shape. passes/layers/stack.h makes it into layers.
#pragma once

#include <optional>
#include <string>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct LatentAttention {
  Count q_rank = 0;
  Count kv_rank = 0;
  Count rope_dim = 0;
  Count nope_dim = 0;
  Count value_dim = 0;
};

struct Model {
  std::string name;
  Count layers = 0;
  Count hidden = 0;
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count ffn = 0;
  Count vocab = 0;
  bool gated = true;
  bool tied_embeddings = false;
  Count experts = 0;
  Count top_k = 0;
  Count expert_ffn = 0;
  Count shared_experts = 0;
  Count dense_layers = 0;
  Count sliding_window = 0;  ///< 0 for none
  Count full_attention_every = 0;
  std::optional<LatentAttention> latent;
  Count other_parameters = 0;
};

}  // namespace xhs::inline ir
