// Multi-head latent attention: queries, keys and values are expanded from short latents, and only the keys' latent is
// cached (DeepSeek-V2, 2024). With an indexer, a query sees only the keys that it chooses (DeepSeek-V3.2, 2025).
#include "passes/layers/attention.h"
#include "passes/layers/indexer.h"

namespace xhs::passes {
namespace {

class LatentLayer : public Layer {
 public:
  explicit LatentLayer(const LatentAttention& shape) : shape_(shape) {}

  std::string name() const override {
    if (shape_.indexer) return shape_.indexer->shared ? "shared_sparse_mla" : "sparse_mla";
    return shape_.window > 0 ? "windowed_mla" : "mla";
  }

  /// Every head needs all of the latents, so each rank has the whole matrix that makes them.
  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const double own_heads = real(shape_.heads) / block.tp();
    const double q_rank = real(shape_.q_rank);
    const double kv_rank = real(shape_.kv_rank);
    const double query_width = own_heads * real(shape_.nope_dim + shape_.rope_dim);

    const TensorId normed = block.norm(input);
    const TensorId latents =
        block.linear("latents", normed, block.hidden(), q_rank + cache_width(), Split::None, kRole);
    const TensorId latent_norms = block.weight("latent_norms", q_rank + kv_rank, block.precision().activations);
    const TensorId queries = q_rank > 0 ? block.linear("q_up", latents, q_rank, query_width, Split::Columns, kRole)
                                        : block.linear("q", normed, block.hidden(), query_width, Split::Columns, kRole);
    // Absorbed, these weights multiply the queries and the results instead, in as much arithmetic.
    const TensorId keys = block.linear("kv_up", latents, kv_rank, own_heads * real(shape_.nope_dim + shape_.value_dim),
                                       Split::Columns, kRole);
    if (has_own_indexer()) {
      const double key_width = real(shape_.indexer->head_dim + shape_.indexer->heads);
      const TensorId index_keys = block.linear("index_k", normed, block.hidden(), key_width, Split::None, kRole);
      choose_keys(block, *shape_.indexer, q_rank > 0 ? latents : normed, q_rank > 0 ? q_rank : block.hidden(),
                  index_keys, {.window = shape_.window});
    }

    const Heads absorbed = absorbed_heads(own_heads);
    const Tokens::Prompts& prompts = block.lowering().tokens.prompts;
    // Expanding the keys pays only while all queries see the same ones.
    const bool selects = shape_.indexer && prompts.cached + prompts.length > real(shape_.indexer->top_k);
    const TensorId attended =
        attend(block, {block.use(queries), block.use(keys), block.use(latent_norms)},
               selects ? absorbed : expanded_heads(own_heads), decode_kernel(block.lowering(), absorbed));
    const double inputs = block.share_of_inputs(shape_.heads * shape_.value_dim, block.sharding().tp, kRole);
    return block.residual(input, block.linear("out", attended, inputs, block.hidden(), Split::Rows, kRole));
  }

  State state(const Sharding& /*sharding*/, double tokens, Dtype kv_cache) const override {
    const Bytes index_key = has_own_indexer() ? index_key_bytes(*shape_.indexer) : Bytes{};
    return {Reach{.window = shape_.window}.most_keys(tokens) * (Bytes{cache_width() * bytes_of(kv_cache)} + index_key)};
  }

  Count heads() const override { return shape_.heads; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(sharding.tp, shape_.heads, "query heads", shape_.heads, "key heads");
  }

 private:
  static constexpr WeightRole kRole = WeightRole::Attention;

  bool has_own_indexer() const { return shape_.indexer && !shape_.indexer->shared; }
  double cache_width() const { return real(shape_.kv_rank + shape_.rope_dim); }

  Heads expanded_heads(double own_heads) const {
    return {own_heads,
            own_heads,
            real(shape_.nope_dim + shape_.rope_dim),
            real(shape_.value_dim),
            {.window = shape_.window},
            ops::KeyForm::Expanded};
  }

  /// With the keys' expansion absorbed into the queries, all heads share one cached vector.
  Heads absorbed_heads(double own_heads) const {
    return {own_heads,
            1,
            cache_width(),
            real(shape_.kv_rank),
            {.window = shape_.window, .chosen = shape_.indexer ? shape_.indexer->top_k : 0},
            ops::KeyForm::Absorbed};
  }

  LatentAttention shape_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& /*model*/, const LatentAttention& shape) {
  return std::make_unique<LatentLayer>(shape);
}

}  // namespace xhs::passes
