// Tensor, sequence and context parallelism: inserts the collective that gives each operator its operands in the layout
// that it needs (Shoeybi et al., 2019; Korthikanti et al., 2022).
#pragma once

#include "passes/layers/layer.h"

namespace xhs::passes {

void shard(ops::Block& block, const Sharding& sharding);

}  // namespace xhs::passes
