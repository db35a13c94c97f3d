// The last norm, the logits, and the loss or the sampling. Each tensor-parallel rank holds a share of the vocabulary.
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

class Head : public Layer {
 public:
  Head(const Model& model, Count predictions)
      : vocab_(real(model.vocab)), predictions_(real(predictions)), tied_(model.tied_embeddings) {}

  std::string name() const override { return "head"; }

  TensorId forward(BlockBuilder& block, TensorId input) const override {
    using Kind = ops::Tensor::Kind;
    const double vocab = vocab_ / block.tp();
    const double rows = block.tokens() * predictions_;
    const Precision& precision = block.precision();
    const Dtype table_type = precision.weights[tied_ ? WeightRole::Embedding : WeightRole::Head];
    const TensorId normed = block.norm(input);
    const TensorId table =
        block.weight("table", vocab * block.hidden(), table_type, tied_ ? Kind::TiedWeight : Kind::Weight);
    const TensorId logits =
        block.tensor({"logits", rows * vocab, precision.activations, Layout::Features, Kind::Logits});
    block.add("logits", ops::Gemm{rows, vocab, block.hidden(), precision.compute[WeightRole::Head], 1, table_type},
              Purpose::Head, {BlockBuilder::saved(block.use(normed, Layout::Whole)), block.use(table)},
              {block.use(logits)});
    if (block.lowering().output == Output::Loss) {
      // Three passes over the logits: their maximum, the sum of their exponentials, and the loss.
      block.add("loss", block.moving(3 * block.elements(logits), 3), Purpose::Head,
                {BlockBuilder::saved(block.use(logits))}, {});
    } else {
      // A softmax and a draw, each of which reads and writes them.
      block.add("sample", block.moving(4 * block.elements(logits), 2), Purpose::Head, {block.use(logits)}, {});
    }
    return ops::kNoTensor;
  }

 private:
  double vocab_;
  double predictions_;
  bool tied_;
};

}  // namespace

std::unique_ptr<Layer> make_head(const Model& model, Count predictions) {
  return std::make_unique<Head>(model, predictions);
}

}  // namespace xhs::passes
