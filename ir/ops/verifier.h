// What every program must satisfy once it is sharded. A fault is a defect of a layer or a pass, never of a spec.
#pragma once

#include "ir/ops/block.h"

namespace xhs::ops {

/// One sentence for each fault.
std::vector<std::string> verify(const Block& block);
std::vector<std::string> verify(const Program& program);

}  // namespace xhs::ops
