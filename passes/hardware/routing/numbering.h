// Numbers the devices of folded hardware, depth first, and expands lists of places into those numbers.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// A run of selected ports, or one selected part.
struct Selected {
  int device = 0;  ///< the ports' device, or the part's first
  const Slice* leaf = nullptr;
  const Part* part = nullptr;  ///< that device or part
  Count position = 0;          ///< of the first port among those selected in its node
};

class Numbering {
 public:
  explicit Numbering(Totals& totals) : totals_(totals) {}

  int size(const Part& hardware) { return static_cast<int>(totals_.census(hardware).devices); }
  /// Visits what `places` selects in `owner`, whose first device has the number `first`.
  void expand(const Places& places, const Part& owner, int first, const std::function<void(const Selected&)>& visit);
  /// `racks[3].servers[0].gpus[7]`
  std::string name(const Part& system, int device);

 private:
  int offset(const Part& owner, const Slice& parts);
  void descend(const Places& places, const Part& owner, int first, Count* position,
               const std::function<void(const Selected&)>& visit);

  Totals& totals_;
};

}  // namespace xhs::passes
