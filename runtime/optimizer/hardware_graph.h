// A design's hardware as a small graph: one node for each template and each fabric, however large the machine.
#pragma once

#include "passes/hardware/totals.h"
#include "runtime/evaluation/outcome.h"

namespace xhs::runtime {

/// Each node comes after those that it holds.
std::vector<HardwareNode> hardware_graph(passes::BuiltSystem system);
bool is_accelerator(const HardwareNode& node);

}  // namespace xhs::runtime
