// Low-rank adapters (Hu et al., 2021): W stays as it is, and each product of a layer gains a term x A B.
#pragma once

#include "passes/layers/stack.h"

namespace xhs::passes {

struct Adapters {
  Count rank = 0;
  Dtype frozen = Dtype::Bf16;
};

/// Those of all A and B.
double adapter_weights(const Stack& stack, Count rank);

/// In a block that has its backward pass, puts the adapters' products in place of the weights' gradients.
void freeze(ops::Block& block, const Adapters& adapters);

}  // namespace xhs::passes
