#include "ir/design/model.h"

namespace xhs::inline ir {
namespace {

ModelBlock attention_of(const Shorthand& shape, Count layer) {
  const bool sees_all = shape.full_attention_every > 0 && (layer + 1) % shape.full_attention_every == 0;
  const Count window = sees_all ? 0 : shape.sliding_window;
  if (!shape.latent) return GroupedQueryAttention{shape.heads, shape.kv_heads, shape.head_dim, shape.head_dim, window};
  LatentAttention latent = *shape.latent;
  if (latent.heads == 0) latent.heads = shape.heads;
  if (latent.window == 0) latent.window = window;
  return latent;
}

ModelBlock feed_forward_of(const Shorthand& shape, Count layer) {
  if (shape.experts == 0 || layer < shape.dense_layers) return Mlp{shape.ffn};
  return Experts{.experts = shape.experts,
                 .top_k = shape.top_k,
                 .width = shape.expert_ffn,
                 .shared_width = shape.shared_experts * shape.expert_ffn,
                 .groups = shape.expert_groups,
                 .top_groups = shape.top_groups};
}

template <class Block>
const Block* first_of(std::span<const ModelBlock> stack) {
  const auto found = std::ranges::find_if(stack, is_any_of<Block>);
  return found == stack.end() ? nullptr : &std::get<Block>(*found);
}

void summarise_heads(std::span<const ModelBlock> stack, Shorthand& shape) {
  if (const auto* gqa = first_of<GroupedQueryAttention>(stack)) {
    shape.heads = gqa->heads;
    shape.kv_heads = gqa->kv_heads;
    shape.head_dim = gqa->head_dim;
  } else if (const auto* mla = first_of<LatentAttention>(stack)) {
    shape.heads = shape.kv_heads = mla->heads;
    shape.head_dim = mla->nope_dim + mla->rope_dim;
    shape.latent = *mla;
    shape.latent->heads = shape.latent->window = 0;
  } else if (const auto* compressed = first_of<CompressedAttention>(stack)) {
    shape.heads = compressed->heads;
    shape.kv_heads = 1;
    shape.head_dim = compressed->head_dim;
  }
}

void summarise_windows(std::span<const ModelBlock> stack, Shorthand& shape) {
  Count layer = 0;
  Count first_full = 0;
  for (const ModelBlock& block : stack) {
    if (!is_attention(block)) continue;
    ++layer;
    const Count window = std::visit(
        [](const auto& own) -> Count {
          if constexpr (requires { own.window; }) {
            return own.window;
          } else {
            return 0;
          }
        },
        block);
    if (shape.sliding_window == 0) shape.sliding_window = window;
    if (window == 0 && first_full == 0) first_full = layer;
  }
  if (shape.sliding_window > 0) shape.full_attention_every = first_full;
}

void summarise_experts(std::span<const ModelBlock> stack, Shorthand& shape) {
  const auto first = std::ranges::find_if(stack, is_any_of<Experts>);
  if (first == stack.end()) return;
  const auto& moe = std::get<Experts>(*first);
  shape.experts = moe.experts;
  shape.top_k = moe.top_k;
  shape.expert_ffn = moe.width;
  shape.shared_experts = moe.shared_width / moe.width;
  shape.expert_groups = moe.groups;
  shape.top_groups = moe.top_groups;
  shape.dense_layers = std::count_if(stack.begin(), first, is_any_of<Mlp>);
}

}  // namespace

std::vector<ModelBlock> expand(const Shorthand& shape) {
  std::vector<ModelBlock> stack;
  stack.reserve(2 * shape.layers);
  for (Count layer = 0; layer < shape.layers; ++layer) {
    stack.push_back(attention_of(shape, layer));
    stack.push_back(feed_forward_of(shape, layer));
  }
  return stack;
}

Shorthand summarise(std::span<const ModelBlock> stack) {
  Shorthand shape{.layers = count_of(pair_into_layers(stack))};
  summarise_heads(stack, shape);
  summarise_windows(stack, shape);
  if (const auto* mlp = first_of<Mlp>(stack)) shape.ffn = mlp->width;
  summarise_experts(stack, shape);
  return shape;
}

WeightRole role_of(const ModelBlock& block) {
  if (is_attention(block)) return WeightRole::Attention;
  if (is_recurrent(block)) return WeightRole::Recurrent;
  if (is_feed_forward(block)) return is_any_of<Mlp>(block) ? WeightRole::Mlp : WeightRole::Experts;
  return WeightRole::Rest;
}

bool has_role(const Model& model, WeightRole role) {
  if (role == WeightRole::Embedding || role == WeightRole::Head)
    return role == WeightRole::Embedding || !model.tied_embeddings;
  return std::ranges::any_of(model.stack.empty() ? expand(model) : model.stack, [&](const ModelBlock& block) {
    const auto* moe = std::get_if<Experts>(&block);
    if (role == WeightRole::SharedExperts) return moe != nullptr && moe->shared_width + moe->latent > 0;
    return role_of(block) == role;
  });
}

std::vector<std::span<const ModelBlock>> pair_into_layers(std::span<const ModelBlock> stack) {
  std::vector<std::span<const ModelBlock>> layers;
  layers.reserve(stack.size());
  while (!stack.empty()) {
    const std::size_t size = stack.size() > 1 && !is_feed_forward(stack[0]) && is_feed_forward(stack[1]) ? 2 : 1;
    layers.push_back(stack.first(size));
    stack = stack.subspan(size);
  }
  return layers;
}

}  // namespace xhs::inline ir
