// What all kinds of softmax attention share: the work between the projections.
#pragma once

#include "passes/layers/builder.h"

namespace xhs::passes {

/// One rank's heads.
struct Heads {
  double query = 0;
  double key = 0;
  double key_dim = 0;
  double value_dim = 0;
  Count window = 0;  ///< 0 for none
};

/// Decoding against a cache of these heads' keys and values.
ops::Attention decode_kernel(const Lowering& lowering, const Heads& heads);

/// Rotates the positions of `projected`, attends for the block's prompts, runs `decode` for its decodes, and returns
/// the result of all heads.
TensorId attend(BlockBuilder& block, ops::Operands projected, const Heads& heads, const ops::Attention& decode);

/// Ranks take whole query heads, and either whole key heads or a copy of one.
std::optional<Flaw> can_split_heads(const Model& model, Count tp);

}  // namespace xhs::passes
