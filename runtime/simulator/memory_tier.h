// A further memory that devices spill into.
#pragma once

#include <string>
#include <vector>

#include "runtime/simulator/machine.h"

namespace xhs::runtime {

/// Each figure is what one device gets while all use the tier.
struct MemoryTier {
  std::string name;
  bool host = false;
  Bytes capacity;
  Bandwidth link;
  Bandwidth memory;
};

/// `target` is `host` or a memory part. Throws a Failure placed at `at` if the system has none.
MemoryTier find_memory_tier(Machine& machine, const std::vector<int>& devices, const Value& target, Location at);

}  // namespace xhs::runtime
