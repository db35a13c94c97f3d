#include "passes/layers/stack.h"

#include <map>

#include "ir/support/text.h"
#include "passes/layers/builder.h"

namespace xhs::passes {
namespace {

constexpr Lowering kOneToken{.tokens = {.prompts = {.sequences = 1, .length = 1}}};

/// What tells the layers of one model apart.
struct Traits {
  Count window = 0;
  bool has_experts = false;

  friend auto operator<=>(const Traits&, const Traits&) = default;
};

Traits traits_of(const Model& model, Count layer) {
  const bool sees_all = model.full_attention_every > 0 && (layer + 1) % model.full_attention_every == 0;
  return {.window = sees_all ? 0 : model.sliding_window,
          .has_experts = model.experts > 0 && layer >= model.dense_layers};
}

std::unique_ptr<Layer> make_attention(const Model& model, const Traits& traits) {
  return model.latent ? make_latent_attention(model, traits.window)
                      : make_grouped_query_attention(model, traits.window);
}

std::unique_ptr<Layer> make_feed_forward(const Model& model, const Traits& traits) {
  return traits.has_experts ? make_experts(model) : make_mlp(model);
}

}  // namespace

template <class... Layers>
int Stack::add_kind(Layers... layers) {
  Kind& kind = kinds_.emplace_back(join({layers->name()...}, "+"));
  (kind.layers.push_back(std::move(layers)), ...);
  return blocks() - 1;
}

Stack::Stack(const Model& model) : model_(model) {
  kinds_[add_kind(make_embedding(model))].count = 1;
  kinds_[add_kind(make_head(model))].count = 1;
  std::map<Traits, int> known;
  for (Count layer = 0; layer < model.layers; ++layer) {
    const Traits traits = traits_of(model, layer);
    const auto [entry, added] = known.try_emplace(traits);
    if (added) entry->second = add_kind(make_attention(model, traits), make_feed_forward(model, traits));
    order_.push_back(entry->second);
  }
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

ops::Block Stack::lower(int block, const Lowering& lowering) const {
  BlockBuilder builder(kinds_[block].name, lowering, model_.hidden);
  TensorId activations = block == kEmbedding ? ops::kNoTensor : builder.input();
  for (const auto& layer : kinds_[block].layers) activations = layer->forward(builder, activations);
  return builder.finish(activations);
}

Bytes Stack::state(int block, const Sharding& sharding, double tokens, Dtype dtype) const {
  double values = 0;
  for (const auto& layer : kinds_[block].layers) values += layer->state(sharding).values(tokens);
  return {values * bytes_of(dtype)};
}

std::optional<Flaw> Stack::can_shard(const Sharding& sharding) const {
  for (const Kind& kind : kinds_) {
    for (const auto& layer : kind.layers) {
      if (std::optional<Flaw> flaw = layer->can_shard(sharding)) return flaw;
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
    sum += real(count(block)) * ops::weights_of(lower(block, kOneToken), false).total();
  return sum;
}

/// A grouped GEMM of one token reads just the experts that the token visits.
double Stack::active_parameters() const {
  double sum = real(model_.other_parameters);
  for (int block = 0; block < blocks(); ++block) {
    const ops::Block lowered = lower(block, kOneToken);
    double weights = ops::weights_of(lowered, false).dense;
    for (const ops::Node& node : lowered.nodes) {
      if (const auto* grouped = std::get_if<ops::GroupedGemm>(&node.op))
        weights += std::round(grouped->products.batch) * grouped->products.k * grouped->products.n;
    }
    sum += real(count(block)) * weights;
  }
  return sum;
}

Flops Stack::forward_flops(const Tokens& tokens) const {
  Flops sum;
  for (int block = 0; block < blocks(); ++block)
    sum += real(count(block)) * ops::flops_of(lower(block, {tokens}), ops::Phase::Forward);
  return sum;
}

}  // namespace xhs::passes
