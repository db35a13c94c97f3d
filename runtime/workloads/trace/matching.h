// Pairs a trace's sends with its receives and its ranks' collectives with each other, and explains a trace that cannot
// end.
#pragma once

#include <functional>

#include "ir/data/trace.h"

namespace xhs::runtime {

struct NodeRef {
  int rank = 0;
  int node = 0;
};

struct Matching {
  /// By rank and node: for a collective its instance, for a send or a receive its message.
  std::vector<std::vector<int>> joint;
  struct Instance {
    NodeRef first;
    Bytes size;         ///< the largest, where an all-to-all's differ
    int previous = -1;  ///< in the same group
  };
  std::vector<Instance> collectives;
  std::vector<NodeRef> messages;  ///< their sends
  Count uneven = 0;               ///< all-to-alls whose ranks differ in size
};

/// A rank issues its nodes in order of id, as far as their dependencies allow. Throws `deadlock` for a cycle within a
/// rank and for anything left unmatched or mismatched.
Matching match(const Trace& trace);

/// Throws `deadlock` with a chain of nodes that wait for each other. `finished` tells the nodes that did finish.
[[noreturn]] void explain_deadlock(const Trace& trace, const Matching& matching,
                                   const std::function<bool(NodeRef)>& finished);

}  // namespace xhs::runtime
