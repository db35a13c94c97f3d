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

/// Throws a Failure placed at `at` if the system has none.
MemoryTier find_memory_tier(Machine& machine, const std::vector<int>& devices, const OffloadTarget& target,
                            Location at);

}  // namespace xhs::runtime
