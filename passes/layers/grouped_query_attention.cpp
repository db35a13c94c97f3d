// Attention in which groups of query heads share a key head (Ainslie et al., 2023). Multi-head attention is groups of
// one.
#include "passes/layers/attention.h"

namespace xhs::passes {
namespace {

class GroupedQueryAttention : public Layer {
 public:
  GroupedQueryAttention(Model model, Count window) : model_(std::move(model)), window_(window) {}

  std::string name() const override { return window_ > 0 ? "windowed_gqa" : "gqa"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const Heads heads = heads_of(block.sharding());
    const double projected_width = (heads.query + 2 * heads.key) * heads.key_dim;
    const TensorId projected = block.linear("qkv", block.norm(input), block.hidden(), projected_width, Split::Columns);
    const TensorId attended = attend(block, {block.use(projected)}, heads, decode_kernel(block.lowering(), heads));
    const TensorId result = block.linear("out", attended, heads.query * heads.value_dim, block.hidden(), Split::Rows);
    return block.residual(input, result);
  }

  State state(const Sharding& sharding) const override {
    const Heads heads = heads_of(sharding);
    return {heads.key * (heads.key_dim + heads.value_dim), window_};
  }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(model_, sharding.tp);
  }

 private:
  /// Where ranks outnumber the key heads, each has a copy of one.
  Heads heads_of(const Sharding& sharding) const {
    return {.query = ratio(model_.heads, sharding.tp),
            .key = std::max(1.0, ratio(model_.kv_heads, sharding.tp)),
            .key_dim = real(model_.head_dim),
            .value_dim = real(model_.head_dim),
            .window = window_};
  }

  Model model_;
  Count window_;
};

}  // namespace

std::unique_ptr<Layer> make_grouped_query_attention(const Model& model, Count window) {
  return std::make_unique<GroupedQueryAttention>(model, window);
}

}  // namespace xhs::passes
