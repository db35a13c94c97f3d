// Reverse-mode differentiation of a sharded block: appends the nodes of its backward pass.
#pragma once

#include "ir/ops/block.h"

namespace xhs::passes {

void add_backward(ops::Block& block);

}  // namespace xhs::passes
