// Numbers the devices of folded hardware, depth first, and expands patterns into those numbers.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// A run of selected ports, or one selected part.
struct Selected {
  int device = 0;  ///< the ports' device, or the part's first
  const Branch* leaf = nullptr;
  Object* object = nullptr;  ///< that device or part
  Count position = 0;        ///< of the first port among those selected in its node
};

class Numbering {
 public:
  explicit Numbering(Totals& totals) : totals_(totals) {}

  int size(Object& hardware) { return static_cast<int>(totals_.census(hardware).devices); }
  /// Visits what `pattern` selects in `owner`, whose first device has the number `first`.
  void expand(const Pattern& pattern, Object& owner, int first, const std::function<void(const Selected&)>& visit);
  /// `racks[3].servers[0].gpus[7]`
  std::string name(Object& system, int device);

 private:
  int offset(Object& owner, const Branch& parts);
  void descend(const Pattern& pattern, Object& owner, int first, Count* position,
               const std::function<void(const Selected&)>& visit);

  Totals& totals_;
};

}  // namespace xhs::passes
