// The dense feed-forward layer, plain or gated (Shazeer, 2020).
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

class MlpLayer : public Layer {
 public:
  MlpLayer(const Model& model, const Mlp& shape) : shape_(shape), gated_(model.gated) {}

  std::string name() const override { return "mlp"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    return block.residual(input, block.feed_forward(block.norm(input), shape_.width, gated_, WeightRole::Mlp));
  }

 private:
  Mlp shape_;
  bool gated_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& model, const Mlp& shape) {
  return std::make_unique<MlpLayer>(model, shape);
}

}  // namespace xhs::passes
