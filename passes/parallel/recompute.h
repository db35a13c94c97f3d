// Ways to keep less for the backward pass. Each takes a block that has one.
#pragma once

#include "ir/design/training_plan.h"
#include "ir/ops/block.h"

namespace xhs::passes {

/// Repeats forward nodes before the backward pass, which then reads their results in place of the first ones.
///
/// `Selective` repeats unfused attention (Korthikanti et al., 2022). Where attention is fused, and so does that itself,
/// it repeats the norms and the activation functions. `product_share` of the products with weights are repeated
/// besides; which of them is the framework's choice, so they stand for time alone.
void add_recompute(ops::Block& block, Recompute recompute, double product_share);

/// Stores in low precision the activations that only low-precision products read going backward.
void save_in_low_precision(ops::Block& block);

}  // namespace xhs::passes
