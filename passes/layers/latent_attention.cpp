// Multi-head latent attention: queries, keys and values are expanded from short latents, and only the keys' latent is
// cached (DeepSeek-V2, 2024).
#include "passes/layers/attention.h"

namespace xhs::passes {
namespace {

class MultiHeadLatentAttention : public Layer {
 public:
  MultiHeadLatentAttention(const Model& model, Count window) : model_(model), latent_(*model.latent), window_(window) {}

  std::string name() const override { return window_ > 0 ? "windowed_mla" : "mla"; }

  /// Every head needs all of the latents, so each rank has the whole matrix that makes them.
  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const double own_heads = real(model_.heads) / block.tp();
    const Heads heads{.query = own_heads,
                      .key = own_heads,
                      .key_dim = real(latent_.nope_dim + latent_.rope_dim),
                      .value_dim = real(latent_.value_dim),
                      .window = window_};
    const double q_rank = real(latent_.q_rank);
    const double kv_rank = real(latent_.kv_rank);
    const double query_width = own_heads * heads.key_dim;

    const TensorId normed = block.norm(input);
    const TensorId latents = block.linear("latents", normed, block.hidden(), q_rank + cache_width(), Split::None);
    const TensorId latent_norms = block.weight("latent_norms", q_rank + kv_rank, block.precision().activations());
    const TensorId queries = q_rank > 0 ? block.linear("q_up", latents, q_rank, query_width, Split::Columns)
                                        : block.linear("q", normed, block.hidden(), query_width, Split::Columns);
    const TensorId keys =
        block.linear("kv_up", latents, kv_rank, own_heads * real(latent_.nope_dim + latent_.value_dim), Split::Columns);
    const TensorId attended = attend(block, {block.use(queries), block.use(keys), block.use(latent_norms)}, heads,
                                     absorbed_decode(block.lowering(), own_heads));
    const TensorId result = block.linear("out", attended, own_heads * heads.value_dim, block.hidden(), Split::Rows);
    return block.residual(input, result);
  }

  State state(const Sharding&) const override { return {cache_width(), window_}; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(model_, sharding.tp);
  }

 private:
  double cache_width() const { return real(latent_.kv_rank + latent_.rope_dim); }

  /// Decoding absorbs the keys' expansion into the queries, so all heads share one cached vector. It is both key and
  /// value, and is read once.
  ops::Attention absorbed_decode(const Lowering& lowering, double own_heads) const {
    ops::Attention kernel = decode_kernel(lowering, {own_heads, 1, cache_width(), real(latent_.kv_rank), window_});
    kernel.stored_keys *= kernel.key_dim / (kernel.key_dim + kernel.value_dim);
    return kernel;
  }

  Model model_;
  LatentAttention latent_;
  Count window_;
};

}  // namespace

std::unique_ptr<Layer> make_latent_attention(const Model& model, Count window) {
  return std::make_unique<MultiHeadLatentAttention>(model, window);
}

}  // namespace xhs::passes
