// A further memory that devices spill into.
#pragma once

#include <string>
#include <vector>

#include "ir/results/results.h"
#include "runtime/simulator/machine.h"

namespace xhs::runtime {

/// Each figure is what one device gets while all use the tier.
struct MemoryTier {
  Offload name;
  Bytes capacity;
  Bandwidth link;
  Bandwidth memory;
};

/// Throws a Failure placed at `at` if the system has none. What a device needs of a `pooled` tier lies in another's
/// part of it.
MemoryTier find_memory_tier(Machine& machine, const std::vector<int>& devices, const OffloadTarget& target, Location at,
                            bool pooled = false);

}  // namespace xhs::runtime
