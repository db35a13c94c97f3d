// A transformer's shape, and the counts of its weights.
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

  Count expert_layers() const { return experts > 0 ? layers - dense_layers : 0; }
  Count windowed_layers() const;
  Count key_dim() const { return latent ? latent->rope_dim + latent->nope_dim : head_dim; }
  /// Values that a layer caches for a token, on a device with so many key heads. Each needs all of a latent cache.
  double cache_width(double key_heads) const {
    return latent ? real(latent->kv_rank + latent->rope_dim) : 2 * key_heads * real(head_dim);
  }
  Count value_dim() const { return latent ? latent->value_dim : head_dim; }

  // Weights, as reals: a spec may describe a model too large for 64-bit products.
  double attention_weights() const;  ///< of one layer
  double mlp_weights(Count width) const { return (gated ? 3 : 2) * real(hidden) * real(width); }
  double embedding_weights() const { return real(vocab) * real(hidden); }
  /// All weights, counting `routed` experts in each layer that has them.
  double weights(Count routed) const;
  double parameters() const { return weights(experts); }
  double active_parameters() const { return weights(top_k); }
};

}  // namespace xhs::inline ir
