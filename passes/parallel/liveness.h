// A block's activations in memory. A tensor lives from the first node that writes it to the last that reads it.
#pragma once

#include "ir/ops/block.h"

namespace xhs::passes {

struct Activations {
  Bytes input;
  Bytes kept;         ///< from the forward pass until the backward one
  Bytes working;      ///< the most that is live besides, while the block runs
  double logits = 0;  ///< elements, which are in neither: frameworks differ in how many copies they make
};

Activations live_activations(const ops::Block& block);

}  // namespace xhs::passes
