// The start of a layer of multi-token prediction: the stream and the next token's embedding are each normed, and one
// matrix joins them (DeepSeek-V3, 2024).
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

class PredictionInput : public Layer {
 public:
  std::string name() const override { return "mtp"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const double both = 2 * block.hidden();
    const TensorId normed =
        block.pointwise("mtp_norms", {block.use(input, block.stream())}, both, block.stream(), both);
    return block.linear("mtp_join", normed, both, block.hidden(), Split::None, WeightRole::Head);
  }
};

}  // namespace

std::unique_ptr<Layer> make_prediction_input() { return std::make_unique<PredictionInput>(); }

}  // namespace xhs::passes
