// A field may read any total that does not depend on it, as in `power_cap = max_power / accelerator_count`. So hardware
// is bound aspect by aspect: each total names the aspects that it needs, and each field the one that it belongs to.
#pragma once

#include <cstdint>

namespace xhs::inline ir {

enum Aspect : std::uint16_t {
  kCensus = 1 << 0,  ///< the parts, and the accelerators' memory
  kWiring = 1 << 1,  ///< links and fabrics, and the floor that they run over
  kPower = 1 << 2,
  kCost = 1 << 3,
  kWeight = 1 << 4,
  kHeight = 1 << 5,
  kFailures = 1 << 6,
  kSite = 1 << 7,  ///< what turns power into money and carbon
  kNoTotal = 1 << 8,
};
using Aspects = unsigned;
inline constexpr Aspects kAllAspects = 2 * kNoTotal - 1;

}  // namespace xhs::inline ir
