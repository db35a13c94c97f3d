#include "passes/layers/stack.h"

#include <numeric>

#include "ir/support/text.h"
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

constexpr Tokens kOneToken{.prompts = {.sequences = 1, .length = 1}};

/// What tells the layers of one model apart.
struct Traits {
  std::span<const ModelBlock> blocks;
  ByRole<bool> unquantised;
  bool predicts = false;

  bool operator==(const Traits& other) const {
    return std::ranges::equal(blocks, other.blocks) && unquantised == other.unquantised && predicts == other.predicts;
  }
};

std::vector<Traits> traits_of_layers(const Model& model, std::span<const ModelBlock> blocks, Storage storage) {
  std::vector<Traits> layers;
  layers.reserve(model.layers);
  if (model.layers == count_of(blocks)) {
    for (const ModelBlock& block : blocks) layers.push_back({{&block, 1}});
  } else {
    for (const std::span<const ModelBlock> layer : pair_into_layers(blocks)) layers.push_back({layer});
  }
  if (storage == Storage::Uniform) return layers;
  for (const WeightRole role : kWeightRoles) {
    for (const Count layer : model.unquantised[role]) {
      if (layer < count_of(layers)) layers[layer].unquantised[role] = true;
    }
  }
  return layers;
}

/// A layer of prediction has the model's last attention, or else its last other mixer, and its last feed-forward block.
std::vector<ModelBlock> predicting_blocks(std::span<const ModelBlock> blocks) {
  auto mixer = std::find_if(blocks.rbegin(), blocks.rend(), is_attention);
  if (mixer == blocks.rend()) mixer = std::find_if_not(blocks.rbegin(), blocks.rend(), is_feed_forward);
  std::vector<ModelBlock> layer;
  for (const auto& last : {mixer, std::find_if(blocks.rbegin(), blocks.rend(), is_feed_forward)}) {
    if (last != blocks.rend()) layer.push_back(*last);
  }
  return layer;
}

}  // namespace

int Stack::add_kind(std::vector<std::shared_ptr<const Layer>> layers) {
  std::vector<std::string> names;
  names.reserve(layers.size());
  for (const auto& layer : layers) names.push_back(layer->name());
  kinds_.push_back({join(names, "+", "+"), std::move(layers)});
  return blocks() - 1;
}

Stack::Stack(const Model& model, Prediction prediction, Storage storage) : model_(model) {
  kinds_[add_kind({make_embedding(model)})].count = 1;
  kinds_[add_kind({make_head(model, 1 + (prediction == Prediction::Appended ? model.mtp_layers : 0))})].count = 1;

  const std::vector<ModelBlock> all_blocks = model.stack.empty() ? expand(model) : model.stack;
  const std::vector<ModelBlock> predicting = predicting_blocks(all_blocks);
  std::vector<Traits> layers;
  if (prediction != Prediction::Alone) layers = traits_of_layers(model, all_blocks, storage);
  if (prediction != Prediction::Without) layers.insert(layers.end(), model.mtp_layers, {predicting, {}, true});

  std::vector<Traits> known;
  order_.reserve(layers.size());
  for (const Traits& traits : layers) {
    const auto index = static_cast<int>(std::ranges::find(known, traits) - known.begin());
    order_.push_back(kFirstLayer + index);
    sublayers_ += count_of(traits.blocks);
    if (index < count_of(known)) continue;
    known.push_back(traits);
    std::vector<std::shared_ptr<const Layer>> made;
    if (traits.predicts) made.push_back(make_prediction_input());
    for (const ModelBlock& block : traits.blocks)
      made.push_back(std::visit([&](const auto& shape) { return make_layer(model, shape); }, block));
    kinds_[add_kind(std::move(made))].unquantised = traits.unquantised;
  }
  count_kinds();
}

void Stack::count_kinds() {
  for (int block = kFirstLayer; block < blocks(); ++block) {
    Kind& kind = kinds_[block];
    kind.before.reserve(order_.size() + 1);
    kind.before.push_back(0);
    for (const int own : order_) {
      if (own == block) ++kind.count;
      kind.before.push_back(kind.count);
    }
  }
}

Count Stack::heads() const {
  constexpr Count kWidest = 128;
  Count common = 0;
  for (const Kind& kind : kinds_) {
    for (const auto& layer : kind.layers) common = std::gcd(common, layer->heads());
  }
  return model_.heads > 0 ? common : std::gcd(common > 0 ? common : model_.hidden, kWidest);
}

ops::Block Stack::lower(int block, const Lowering& lowering, std::optional<Flaw>* cut_block) const {
  const Kind& kind = kinds_[block];
  Lowering own = lowering;
  for (const WeightRole role : kWeightRoles) {
    if (kind.unquantised[role]) own.precision.compute[role] = own.precision.weights[role] = own.precision.activations;
  }
  BlockBuilder builder(kind.name, own, model_);
  TensorId activations = block == kEmbedding ? ops::kNoTensor : builder.input();
  for (const auto& layer : kind.layers) activations = layer->forward(builder, activations);
  if (cut_block != nullptr) *cut_block = builder.cut_block();
  return builder.finish(activations);
}

ops::Block Stack::lower(int block, const Lowering& lowering) const { return lower(block, lowering, nullptr); }

State Stack::state(int block, const Sharding& sharding, double tokens, Dtype kv_cache) const {
  State sum;
  for (const auto& layer : kinds_[block].layers) sum = sum + layer->state(sharding, tokens, kv_cache);
  return sum;
}

State Stack::state(const Sharding& sharding, double tokens, Dtype kv_cache) const {
  State sum;
  for (int block = kFirstLayer; block < blocks(); ++block)
    sum = sum + real(count(block)) * state(block, sharding, tokens, kv_cache);
  return sum;
}

std::optional<Flaw> Stack::can_store(const Sharding& sharding, const Precision& precision) const {
  if (std::ranges::none_of(precision.weights.values, [](Dtype dtype) { return format_of(dtype).block_outputs > 1; }))
    return std::nullopt;
  std::optional<Flaw> flaw;
  for (int block = kFirstLayer; block < blocks() && !flaw; ++block)
    lower(block, {kOneToken, sharding, precision}, &flaw);
  return flaw;
}

std::optional<Flaw> Stack::can_shard(const Sharding& sharding) const {
  for (const Kind& kind : kinds_) {
    for (const auto& layer : kind.layers) {
      if (std::optional<Flaw> flaw = layer->can_shard(sharding)) {
        flaw->message += text(" of `{}`", model_.name);
        return flaw;
      }
    }
  }
  if (model_.experts == 0 && (sharding.ep > 1 || sharding.etp > 1)) {
    const std::string_view field = sharding.ep > 1 ? "ep" : "etp";
    return Flaw{sharding.ep > 1 ? PlanField::Ep : PlanField::Etp, text("`{}` has no experts to divide", model_.name),
                text("use `{} = 1`", field)};
  }
  return std::nullopt;
}

double Stack::parameters() const {
  double sum = real(model_.other_parameters);
  for (int block = 0; block < blocks(); ++block)
    sum += real(count(block)) * ops::weights_of(lower(block, {kOneToken}), false).total();
  return sum;
}

Bytes Stack::weight_bytes(const Precision& precision) const {
  Bytes sum{real(model_.other_parameters) * bytes_of(precision.activations)};
  for (int block = 0; block < blocks(); ++block)
    sum +=
        real(count(block)) * ops::weight_bytes_of(lower(block, {.tokens = kOneToken, .precision = precision}), false);
  return sum;
}

/// A grouped GEMM of one token reads just the experts that the token visits.
double Stack::active_parameters() const {
  double sum = real(model_.other_parameters);
  for (int block = 0; block < blocks(); ++block) {
    const ops::Block lowered = lower(block, {kOneToken});
    double weights = ops::weights_of(lowered, false).dense;
    for (const ops::Node& node : lowered.nodes) {
      if (const auto* grouped = std::get_if<ops::GroupedGemm>(&node.op))
        weights += std::round(grouped->products.batch) * grouped->products.k * grouped->products.n;
    }
    sum += real(count(block)) * weights;
  }
  return sum;
}

Flops Stack::trained_flops(const Tokens& tokens) const {
  Flops sum;
  for (int block = 0; block < blocks(); ++block)
    sum += real(count(block)) * ops::trained_flops_of(lower(block, {tokens}));
  return sum;
}

}  // namespace xhs::passes
