// Linear attention whose state decays, and is corrected by the delta rule (Yang et al., 2024). With a decay for each
// channel it is Kimi Delta Attention (Kimi Linear, 2025).
#include "passes/layers/recurrence.h"

namespace xhs::passes {
namespace {

class GatedDeltaLayer : public Layer {
 public:
  GatedDeltaLayer(const Model& model, const GatedDelta& shape) : shape_(shape), state_type_(model.state_type) {}

  std::string name() const override { return "gated_delta"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const Recurrence own = share_of(block.sharding());
    const TensorId normed = block.norm(input);
    // Beside queries, keys and values, each head has a strength of correction, and a decay unless its channels do.
    const double scalars = own.heads * (shape_.channel_decay ? 1 : 2);
    const TensorId projected =
        block.linear("in", normed, block.hidden(), own.conv_channels + scalars, Split::Columns, kRole);
    ops::Operands inputs = {block.use(convolve(block, projected, own))};
    TensorId gate = ops::kNoTensor;
    if (shape_.channel_decay) {
      const TensorId narrow =
          block.linear("gate_latents", normed, block.hidden(), own.key_dim + own.value_dim, Split::None, kRole);
      inputs.push_back(
          block.use(block.linear("decay", narrow, own.key_dim, own.heads * own.key_dim, Split::Columns, kRole)));
      gate = block.linear("gate", narrow, own.value_dim, own.width(), Split::Columns, kRole);
    } else {
      gate = block.linear("gate", normed, block.hidden(), own.width(), Split::Columns, kRole);
    }
    const TensorId scanned = scan(block, inputs, own);
    // The norm's scale, and for each head the rate and the bias of its decay.
    const double small_weights = own.value_dim + 2 * own.heads;
    const TensorId gated = block.pointwise("gated_norm", {block.use(scanned), block.use(gate)}, own.width(),
                                           Layout::Features, small_weights);
    const double width = block.share_of_inputs(shape_.value_heads * shape_.value_dim, block.sharding().tp, kRole);
    return block.residual(input, block.linear("out", gated, width, block.hidden(), Split::Rows, kRole));
  }

  State state(const Sharding& sharding, double /*tokens*/, Dtype /*kv_cache*/) const override {
    return share_of(sharding).state();
  }

  Count heads() const override { return shape_.key_heads; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(sharding.tp, shape_.key_heads, "recurrent key heads", shape_.value_heads, "value heads");
  }

 private:
  static constexpr WeightRole kRole = WeightRole::Recurrent;

  Recurrence share_of(const Sharding& sharding) const {
    Recurrence own{.heads = ratio(shape_.value_heads, sharding.tp),
                   .key_heads = ratio(shape_.key_heads, sharding.tp),
                   .key_dim = real(shape_.head_dim),
                   .value_dim = real(shape_.value_dim),
                   .rule = shape_.channel_decay ? ops::ScanRule::ChannelDelta : ops::ScanRule::Delta,
                   .state_type = state_type_,
                   .conv_tokens = real(shape_.conv)};
    own.conv_channels = own.width() + 2 * own.key_heads * own.key_dim;
    return own;
  }

  GatedDelta shape_;
  Dtype state_type_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& model, const GatedDelta& shape) {
  return std::make_unique<GatedDeltaLayer>(model, shape);
}

}  // namespace xhs::passes
