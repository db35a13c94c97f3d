// A layer that only its figures describe. Its weights are two matrices, into its own width and out of it, which tensor
// parallelism divides as it does an MLP's.
#include "passes/layers/builder.h"
#include "passes/layers/reach.h"

namespace xhs::passes {
namespace {

class CustomLayer : public Layer {
 public:
  explicit CustomLayer(const CustomBlock& shape) : shape_(shape) {}

  std::string name() const override { return "custom"; }

  /// It has no norm, since `weights` are all that it has.
  TensorId forward(BlockBuilder& block, TensorId input) const override {
    const double weights = real(shape_.weights) / block.tp();
    const Flops flops = shape_.flops.value_or(Flops{2 * real(shape_.weights)}) / block.tp();
    // With less arithmetic than that, a token meets only some of the weights, as among experts.
    const double met = std::min(weights, flops.value / 2);
    const double width = met / (2 * block.hidden());
    TensorId inner = block.linear("in", input, block.hidden(), width, Split::Columns, WeightRole::Rest);
    const Flops further = block.tokens() * (flops - Flops{2 * met});
    if (met < weights) inner = read_other_weights(block, inner, width, weights, met);
    if (further > Flops{}) inner = work(block, "arithmetic", inner, width, {.arithmetic = further}, Purpose::Plain);
    if (const ops::Elementwise kernel = along_sequence(block); kernel.traffic > Bytes{} || kernel.arithmetic > Flops{})
      inner = work(block, "sequence", inner, width, kernel, Purpose::Sequence, other_shards(block, inner));
    return block.residual(input, block.linear("out", inner, width, block.hidden(), Split::Rows, WeightRole::Rest));
  }

  State state(const Sharding& sharding, double tokens, Dtype /*kv_cache*/) const override {
    return 1 / real(sharding.tp) * State{tokens * shape_.cache, shape_.state};
  }

 private:
  static TensorId work(BlockBuilder& block, std::string_view name, TensorId inner, double width,
                       ops::Elementwise kernel, Purpose purpose, ops::Operands inputs = {}) {
    kernel.dtype = block.precision().activations;
    inputs.push_back(BlockBuilder::saved(block.use(inner)));
    const TensorId output = block.activation(name, width, Layout::Features);
    block.add(name, kernel, purpose, inputs, {block.use(output)});
    return output;
  }

  /// Each token draws its weights evenly, and those that any token draws are read once.
  static TensorId read_other_weights(BlockBuilder& block, TensorId inner, double width, double weights, double met) {
    const Dtype dtype = block.precision().weights[WeightRole::Rest];
    const double drawn = weights * (1 - std::pow(1 - met / weights, block.tokens()));
    const TensorId others = block.weight("others", weights - met, dtype);
    return work(block, "others", inner, width, {.traffic = {std::max(0.0, drawn - met) * bytes_of(dtype)}},
                Purpose::Plain, {block.use(others)});
  }

  /// Context-parallel ranks gather each other's cache, as attention does its keys, and one state from each.
  ops::Operands other_shards(BlockBuilder& block, TensorId inner) const {
    const auto& prompts = block.lowering().tokens.prompts;
    const double cp = real(block.sharding().cp);
    const Bytes shard = prompts.sequences * (prompts.length / cp * shape_.cache + shape_.state) / block.tp();
    if (cp == 1 || shard == Bytes{}) return {};
    const Dtype dtype = block.precision().activations;
    const TensorId kept = block.tensor({"shard", shard.value / bytes_of(dtype), dtype, Layout::Features});
    block.add("shard", ops::Elementwise{.traffic = shard}, Purpose::Sequence, {block.use(inner)}, {block.use(kept)});
    Operand all = block.use(kept);
    all.all_keys = true;
    return {all};
  }

  ops::Elementwise along_sequence(const BlockBuilder& block) const {
    const auto& [prompts, decodes] = block.lowering().tokens;
    const double prompt_pairs =
        prompts.sequences > 0 ? prompts.sequences * prompts.length * Reach().mean_keys(prompts) : 0;
    const double pairs = prompt_pairs + decodes.sequences * decodes.drafted * decodes.context;
    const double cached = prompts.sequences * (prompts.cached + prompts.length) + decodes.sequences * decodes.context;
    const double ranks = block.tp() * real(block.sharding().cp);
    return {.traffic = (cached * shape_.cache + 2 * (prompts.sequences + decodes.sequences) * shape_.state) / ranks,
            .arithmetic = pairs * shape_.flops_per_key / ranks};
  }

  CustomBlock shape_;
};

}  // namespace

std::unique_ptr<Layer> make_layer(const Model& /*model*/, const CustomBlock& shape) {
  return std::make_unique<CustomLayer>(shape);
}

}  // namespace xhs::passes
