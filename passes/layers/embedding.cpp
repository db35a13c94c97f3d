// The table from tokens to activations. Each tensor-parallel rank holds a share of the vocabulary.
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

class Embedding : public Layer {
 public:
  explicit Embedding(const Model& model) : vocab_(real(model.vocab)) {}

  std::string name() const override { return "embedding"; }

  TensorId forward(BlockBuilder& block, TensorId /*input*/) const override {
    const TensorId table =
        block.weight("table", vocab_ / block.tp() * block.hidden(), block.precision().weights[WeightRole::Embedding]);
    const TensorId rows = block.activation("lookup", block.hidden(), Layout::Partial);
    // One kernel copies the rows, and one clears those of other ranks' tokens.
    block.add("lookup", block.moving(4 * block.elements(rows), 2), Purpose::Embedding, {block.use(table)},
              {block.use(rows)});
    return rows;
  }

 private:
  double vocab_;
};

}  // namespace

std::unique_ptr<Layer> make_embedding(const Model& model) { return std::make_unique<Embedding>(model); }

}  // namespace xhs::passes
