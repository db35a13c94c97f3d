// Attention in which groups of query heads share a key head (Ainslie et al., 2023). Multi-head attention is groups of
// one.
#include "passes/layers/attention.h"

namespace xhs::passes {
namespace {

class GroupedQueryLayer : public Layer {
 public:
  explicit GroupedQueryLayer(const GroupedQueryAttention& shape) : shape_(shape) {}

  std::string name() const override {
    return shape_.window > 0 ? "windowed_gqa" : shape_.chunk > 0 ? "chunked_gqa" : "gqa";
  }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const Heads own = heads_of(block.sharding());
    const double result_width = own.query * own.value_dim;
    const double projected_width = own.query * own.key_dim + own.key * (own.key_dim + own.value_dim);
    const TensorId normed = block.norm(input);
    const TensorId projected = block.linear("qkv", normed, block.hidden(), projected_width, Split::Columns, kRole);
    TensorId attended = attend(block, {block.use(projected)}, own, decode_kernel(block.lowering(), own));
    if (shape_.output_gate) {  // Qiu et al., 2025
      const TensorId gate = block.linear("gate", normed, block.hidden(), result_width, Split::Columns, kRole);
      attended = block.pointwise("gated", {block.use(attended), block.use(gate)}, result_width, Layout::Features);
    }
    const double inputs = block.share_of_inputs(shape_.heads * shape_.value_dim, block.sharding().tp, kRole);
    return block.residual(input, block.linear("out", attended, inputs, block.hidden(), Split::Rows, kRole));
  }

  State state(const Sharding& sharding, double tokens, Dtype kv_cache) const override {
    const Heads own = heads_of(sharding);
    return {Bytes{own.reach.most_keys(tokens) * own.key * (own.key_dim + own.value_dim) * bytes_of(kv_cache)}};
  }

  Count heads() const override { return shape_.heads; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(sharding.tp, shape_.heads, "query heads", shape_.kv_heads, "key heads");
  }

 private:
  static constexpr WeightRole kRole = WeightRole::Attention;

  /// Where ranks outnumber the key heads, each has a copy of one.
  Heads heads_of(const Sharding& sharding) const {
    return {.query = ratio(shape_.heads, sharding.tp),
            .key = std::max(1.0, ratio(shape_.kv_heads, sharding.tp)),
            .key_dim = real(shape_.head_dim),
            .value_dim = real(shape_.value_dim),
            .reach = {.window = shape_.window, .chunk = shape_.chunk}};
  }

  GroupedQueryAttention shape_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& /*model*/, const GroupedQueryAttention& shape) {
  return std::make_unique<GroupedQueryLayer>(shape);
}

}  // namespace xhs::passes
