// The dense feed-forward layer, plain or gated (Shazeer, 2020).
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

class Mlp : public Layer {
 public:
  explicit Mlp(const Model& model) : width_(real(model.ffn)), gated_(model.gated) {}

  std::string name() const override { return "mlp"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    return block.residual(input, block.feed_forward(block.norm(input), width_ / block.tp(), gated_));
  }

 private:
  double width_;
  bool gated_;
};

}  // namespace

std::unique_ptr<Layer> make_mlp(const Model& model) { return std::make_unique<Mlp>(model); }

}  // namespace xhs::passes
