// A design's hardware as a small graph: one node for each template and each fabric, however large the machine.
#pragma once

#include "passes/hardware/binding.h"

namespace xhs::runtime {

inline constexpr int kNodeFigures = 16;

/// A record for each node: its `name`, its `figures`, and in `holds` the nodes directly inside it.
List hardware_graph(passes::Binding& binding);

}  // namespace xhs::runtime
