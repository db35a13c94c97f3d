// Attention to the latest tokens as they are, and to earlier ones as entries that each stand for several. An indexer
// may choose among the entries (DeepSeek-V4, 2026).
#include "passes/layers/attention.h"
#include "passes/layers/indexer.h"

namespace xhs::passes {
namespace {

class CompressedLayer : public Layer {
 public:
  explicit CompressedLayer(const CompressedAttention& shape) : shape_(shape) {}

  std::string name() const override {
    return shape_.indexer ? "compressed_sparse" : shape_.ratio > 0 ? "compressed" : "windowed_mqa";
  }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const double own_heads = real(shape_.heads) / block.tp();
    const double head_dim = real(shape_.head_dim);
    const double q_rank = real(shape_.q_rank);
    const TensorId normed = block.norm(input);
    const TensorId latents = block.linear("latents", normed, block.hidden(), q_rank + head_dim, Split::None, kRole);
    const TensorId queries = block.linear("q_up", latents, q_rank, own_heads * head_dim, Split::Columns, kRole);
    const TensorId norms = block.weight("latent_norms", q_rank + head_dim + own_heads, block.precision().activations);
    ops::Operands projected = {block.use(queries), block.use(norms)};
    if (shape_.ratio > 0)
      projected.push_back(block.use(compress(block, "compressor", normed, head_dim), Layout::Whole));
    if (has_own_indexer()) {
      const TensorId keys =
          compress(block, "index_compressor", normed, real(shape_.indexer->head_dim), real(shape_.indexer->heads));
      choose_keys(block, *shape_.indexer, latents, q_rank, keys, {.ratio = shape_.ratio});
    }
    const Heads own{own_heads, 1, head_dim, head_dim, reach(), ops::KeyForm::Absorbed};
    const TensorId attended = attend(block, projected, own, decode_kernel(block.lowering(), own));
    return block.residual(input, project_out(block, attended));
  }

  /// The window is a ring of fixed size, kept with the tokens that wait to be compressed.
  State state(const Sharding& /*sharding*/, double tokens, Dtype kv_cache) const override {
    const Bytes entry{real(shape_.head_dim) * bytes_of(kv_cache)};
    const Bytes ring = real(shape_.window) * entry;
    if (shape_.ratio == 0) return {.fixed = ring};
    const Bytes index_key = has_own_indexer() ? index_key_bytes(*shape_.indexer) : Bytes{};
    const double waiting_width =
        2 * series() * real(shape_.head_dim + (has_own_indexer() ? shape_.indexer->head_dim : 0));
    const Bytes waiting{series() * real(shape_.ratio) * waiting_width * bytes_of(Dtype::Fp32)};
    return {tokens / real(shape_.ratio) * (entry + index_key), ring + waiting};
  }

  Count heads() const override { return shape_.out_groups; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(sharding.tp, shape_.out_groups, "output groups", 1, "key head");
  }

 private:
  static constexpr WeightRole kRole = WeightRole::Attention;

  bool has_own_indexer() const { return shape_.indexer && !shape_.indexer->shared; }
  /// Where entries overlap, a token goes into two.
  double series() const { return shape_.indexer ? 2 : 1; }

  Reach reach() const {
    if (shape_.ratio == 0) return {.window = shape_.window};
    return {.ratio = shape_.ratio, .chosen = shape_.indexer ? shape_.indexer->top_k : 0, .recent = shape_.window};
  }

  /// Each token gives a value and a gate for each series, and `further` other values. An entry is the gated sum of its
  /// tokens, with a bias for each place.
  TensorId compress(BlockBuilder& block, std::string_view name, TensorId normed, double width,
                    double further = 0) const {
    const TensorId gated =
        block.linear(name, normed, block.hidden(), 2 * series() * width + further, Split::None, kRole);
    const double small_weights = real(shape_.ratio) * series() * width + width;
    return block.pointwise("pool", {block.use(gated)}, width / real(shape_.ratio) + further, block.stream(),
                           small_weights);
  }

  TensorId project_out(BlockBuilder& block, TensorId attended) const {
    const Precision& precision = block.precision();
    const double own_groups = real(shape_.out_groups) / block.tp();
    const double group_width = ratio(shape_.heads * shape_.head_dim, shape_.out_groups);
    const double rank = real(shape_.out_rank);
    const TensorId matrices = block.weight("out_groups", own_groups * group_width * rank, precision.weights[kRole]);
    const TensorId narrowed = block.activation("out_groups", own_groups * rank, Layout::Features);
    block.add(
        "out_groups",
        ops::Gemm{block.tokens(), rank, group_width, precision.compute[kRole], own_groups, precision.weights[kRole]},
        Purpose::Projection, {BlockBuilder::saved(block.use(attended)), block.use(matrices)}, {block.use(narrowed)});
    const double inputs = block.share_of_inputs(shape_.out_groups * shape_.out_rank, block.sharding().tp, kRole);
    return block.linear("out", narrowed, inputs, block.hidden(), Split::Rows, kRole);
  }

  CompressedAttention shape_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& /*model*/, const CompressedAttention& shape) {
  return std::make_unique<CompressedLayer>(shape);
}

}  // namespace xhs::passes
