// A selective state space: each channel has a small state, and its step size depends on the token (Gu and Dao, 2023).
#include "passes/layers/recurrence.h"

namespace xhs::passes {
namespace {

class MambaLayer : public Layer {
 public:
  MambaLayer(const Model& model, const Mamba& shape) : shape_(shape), state_type_(model.state_type) {}

  std::string name() const override { return "mamba"; }

  /// B, C and the step size come from all channels, so the ranks sum them in the middle of the layer.
  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const Recurrence own = share_of(block.sharding());
    const double channels = own.width();
    const double dt_rank = real(shape_.dt_rank);
    const TensorId projected =
        block.linear("in", block.norm(input), block.hidden(), 2 * channels, Split::Columns, kRole);
    const TensorId convolved = convolve(block, projected, own);
    const TensorId selected =
        block.linear("selection", convolved, channels, dt_rank + 2 * own.key_dim, Split::Rows, kRole);
    const TensorId steps = block.linear("step", selected, dt_rank, channels, Split::Columns, kRole);
    const TensorId scanned = scan(block, {block.use(convolved), block.use(steps)}, own);
    // For each channel: A, D, and the biases of the convolution and the step.
    const double small_weights = channels * (own.key_dim + 3);
    const TensorId gated =
        block.pointwise("gated", {block.use(scanned), block.use(projected)}, channels, Layout::Features, small_weights);
    const double inputs = block.share_of_inputs(shape_.width, block.sharding().tp, kRole);
    return block.residual(input, block.linear("out", gated, inputs, block.hidden(), Split::Rows, kRole));
  }

  State state(const Sharding& sharding, double /*tokens*/, Dtype /*kv_cache*/) const override {
    return share_of(sharding).state();
  }

  Count heads() const override { return shape_.width; }

  std::optional<Flaw> can_shard(const Sharding& sharding) const override {
    return can_split_heads(sharding.tp, shape_.width, "channels", 1, "group");
  }

 private:
  static constexpr WeightRole kRole = WeightRole::Recurrent;

  Recurrence share_of(const Sharding& sharding) const {
    const double channels = ratio(shape_.width, sharding.tp);
    return {.heads = channels,
            .key_heads = 1,
            .key_dim = real(shape_.state),
            .value_dim = 1,
            .state_type = state_type_,
            .conv_channels = channels,
            .conv_tokens = real(shape_.conv)};
  }

  Mamba shape_;
  Dtype state_type_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& model, const Mamba& shape) {
  return std::make_unique<MambaLayer>(model, shape);
}

}  // namespace xhs::passes
