// What all kinds of softmax attention share: the work between the projections.
#pragma once

#include "passes/layers/builder.h"
#include "passes/layers/heads.h"
#include "passes/layers/reach.h"

namespace xhs::passes {

/// One rank's heads.
struct Heads {
  double query = 0;
  double key = 0;
  double key_dim = 0;
  double value_dim = 0;
  Reach reach;
  ops::KeyForm form = ops::KeyForm::Plain;
};

/// Decoding against a cache of these heads' keys and values.
ops::Attention decode_kernel(const Lowering& lowering, const Heads& heads);

/// Rotates the positions of `projected`, attends for the block's prompts, runs `decode` for its decodes, and returns
/// the result of all heads.
TensorId attend(BlockBuilder& block, ops::Operands projected, const Heads& heads, const ops::Attention& decode);

}  // namespace xhs::passes
