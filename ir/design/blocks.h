// The blocks that a model's `stack` lists. ir/space/tables/blocks.cpp says what each field means, and passes/layers
// has a file for each block. A size of 0 means none.
#pragma once

#include <optional>
#include <variant>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct GroupedQueryAttention {
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count value_dim = 0;
  Count window = 0;
  Count chunk = 0;
  bool output_gate = false;

  friend bool operator==(const GroupedQueryAttention&, const GroupedQueryAttention&) = default;
};

/// What chooses the keys of sparse attention.
struct Indexer {
  Count heads = 0;
  Count head_dim = 0;
  Count top_k = 0;
  bool shared = false;

  friend bool operator==(const Indexer&, const Indexer&) = default;
};

struct LatentAttention {
  Count q_rank = 0;
  Count kv_rank = 0;
  Count rope_dim = 0;
  Count nope_dim = 0;
  Count value_dim = 0;
  Count heads = 0;
  Count window = 0;
  std::optional<Indexer> indexer;

  friend bool operator==(const LatentAttention&, const LatentAttention&) = default;
};

struct CompressedAttention {
  Count heads = 0;
  Count head_dim = 0;
  Count q_rank = 0;
  Count out_groups = 0;
  Count out_rank = 0;
  Count window = 0;
  Count ratio = 0;
  std::optional<Indexer> indexer;

  friend bool operator==(const CompressedAttention&, const CompressedAttention&) = default;
};

struct Mamba {
  Count width = 0;
  Count state = 0;
  Count conv = 0;
  Count dt_rank = 0;

  friend bool operator==(const Mamba&, const Mamba&) = default;
};

struct Mamba2 {
  Count heads = 0;
  Count head_dim = 0;
  Count state = 0;
  Count groups = 0;
  Count conv = 0;

  friend bool operator==(const Mamba2&, const Mamba2&) = default;
};

struct GatedDelta {
  Count key_heads = 0;
  Count value_heads = 0;
  Count head_dim = 0;
  Count value_dim = 0;
  Count conv = 0;
  bool channel_decay = false;

  friend bool operator==(const GatedDelta&, const GatedDelta&) = default;
};

struct Mlp {
  Count width = 0;

  friend bool operator==(const Mlp&, const Mlp&) = default;
};

struct Experts {
  Count experts = 0;
  Count top_k = 0;
  Count width = 0;
  Count shared_width = 0;
  Count latent = 0;
  Count groups = 1;
  Count top_groups = 1;

  friend bool operator==(const Experts&, const Experts&) = default;
};

struct CustomBlock {
  Count weights = 0;
  std::optional<Flops> flops;
  Bytes cache;
  Bytes state;
  Flops flops_per_key;

  friend bool operator==(const CustomBlock&, const CustomBlock&) = default;
};

using ModelBlock = std::variant<GroupedQueryAttention, LatentAttention, CompressedAttention, Mamba, Mamba2, GatedDelta,
                                Mlp, Experts, CustomBlock>;
inline constexpr std::string_view kBlockNames[] = {
    "gqa", "mla", "compressed_attention", "mamba", "mamba2", "gated_delta", "mlp", "moe", "custom_block"};
static_assert(std::size(kBlockNames) == std::variant_size_v<ModelBlock>);

template <class... Kinds>
bool is_any_of(const ModelBlock& block) {
  return (std::holds_alternative<Kinds>(block) || ...);
}
inline bool is_attention(const ModelBlock& block) {
  return is_any_of<GroupedQueryAttention, LatentAttention, CompressedAttention>(block);
}
inline bool is_recurrent(const ModelBlock& block) { return is_any_of<Mamba, Mamba2, GatedDelta>(block); }
inline bool is_feed_forward(const ModelBlock& block) { return is_any_of<Mlp, Experts>(block); }

}  // namespace xhs::inline ir
