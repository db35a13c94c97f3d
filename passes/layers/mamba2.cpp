// A state space whose heads each decay by one scalar, so that chunks of tokens are products of matrices (Dao and Gu,
// 2024).
#include "passes/layers/recurrence.h"

namespace xhs::passes {
namespace {

class Mamba2Layer : public Layer {
 public:
  Mamba2Layer(const Model& model, const Mamba2& shape) : shape_(shape), state_type_(model.state_type) {}

  std::string name() const override { return "mamba2"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const Recurrence own = share_of(block.sharding());
    const TensorId normed = block.norm(input);
    const TensorId projected =
        block.linear("in", normed, block.hidden(), own.conv_channels + own.heads, Split::Columns, kRole);
    const TensorId gate = block.linear("gate", normed, block.hidden(), own.width(), Split::Columns, kRole);
    const TensorId scanned = scan(block, {block.use(convolve(block, projected, own))}, own);
    // The norm's scale, the convolution's bias, and for each head A, D and the step's bias.
    const double small_weights = own.width() + own.conv_channels + 3 * own.heads;
    const TensorId gated = block.pointwise("gated_norm", {block.use(scanned), block.use(gate)}, own.width(),
                                           Layout::Features, small_weights);
    const double inputs = block.share_of_inputs(shape_.heads * shape_.head_dim, block.sharding().tp, kRole);
    return block.residual(input, block.linear("out", gated, inputs, block.hidden(), Split::Rows, kRole));
  }

  State state(const Sharding& sharding, double /*tokens*/, Dtype /*kv_cache*/) const override {
    return share_of(sharding).state();
  }

  Count heads() const override { return shape_.heads; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(sharding.tp, shape_.heads, "recurrent heads", shape_.groups, "groups");
  }

 private:
  static constexpr WeightRole kRole = WeightRole::Recurrent;

  /// Where ranks outnumber the groups, each has a copy of one.
  Recurrence share_of(const Sharding& sharding) const {
    Recurrence own{.heads = ratio(shape_.heads, sharding.tp),
                   .key_heads = std::max(1.0, ratio(shape_.groups, sharding.tp)),
                   .key_dim = real(shape_.state),
                   .value_dim = real(shape_.head_dim),
                   .state_type = state_type_,
                   .conv_tokens = real(shape_.conv)};
    own.conv_channels = own.width() + 2 * own.key_heads * own.key_dim;
    return own;
  }

  Mamba2 shape_;
  Dtype state_type_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& model, const Mamba2& shape) {
  return std::make_unique<Mamba2Layer>(model, shape);
}

}  // namespace xhs::passes
