// Walking folded hardware together with the links and fabrics that reach into it. Parts that the wiring treats alike
// are visited together.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// What one end of a link, or one fabric, selects inside an instance.
struct PortSelection {
  const Places* places = nullptr;  ///< null where the instance itself is selected, by `ideal`
  Location at;
  const Fabric* fabric = nullptr;  ///< null for a link
  Count id = 0;                    ///< for the walker's own use
  Count first = 0;                 ///< the ordinal, in the link or fabric, of the first place selected here
  Count stride = 0;                ///< how much that grows from one part of a stretch to the next
  Count node_first = -1;           ///< the ordinal of the first place in the enclosing node
};

/// Consecutive equal parts, all selected alike.
struct Stretch {
  Slice parts;
  std::vector<PortSelection> selections;  ///< on the first of them
};

/// Divides the parts of `container` into stretches, by the selections on it.
std::vector<Stretch> stretches(const Part& container, const std::vector<PortSelection>& selections);

}  // namespace xhs::passes
