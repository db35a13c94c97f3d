// Kernels that serving engines join.
#pragma once

#include "ir/ops/block.h"

namespace xhs::passes {

/// Does each residual sum in the kernel of the norm that follows it, which saves a launch and the norm's read.
void fuse_residuals(ops::Block& block);

}  // namespace xhs::passes
