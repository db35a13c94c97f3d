#include "ir/design/model.h"

namespace xhs::inline ir {

Count Model::windowed_layers() const {
  if (sliding_window == 0) return 0;
  return layers - (full_attention_every > 0 ? layers / full_attention_every : 0);
}

double Model::attention_weights() const {
  const double h = real(hidden);
  if (!latent) return 2 * h * real(head_dim) * real(heads + kv_heads);
  const double queries = real(heads) * real(key_dim());
  const double q_rank = real(latent->q_rank);
  const double kv_rank = real(latent->kv_rank);
  return (q_rank > 0 ? q_rank * (h + 1 + queries) : h * queries) + h * (kv_rank + real(latent->rope_dim)) +
         kv_rank * (1 + real(heads) * real(latent->nope_dim + latent->value_dim)) +
         real(heads) * real(latent->value_dim) * h;
}

double Model::weights(Count routed) const {
  const double norms = real(2 * layers + 1) * real(hidden);
  const double expert_layer = real(routed + shared_experts) * mlp_weights(expert_ffn) + real(hidden) * real(experts);
  return real(layers) * attention_weights() + real(layers - expert_layers()) * mlp_weights(ffn) +
         real(expert_layers()) * expert_layer + (tied_embeddings ? 1 : 2) * embedding_weights() + norms +
         real(other_parameters);
}

}  // namespace xhs::inline ir
