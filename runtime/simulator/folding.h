// Symmetry folding. Actors that run the same program on interchangeable links behave alike, so one of each class is
// simulated, with loads that stand for the whole class. The classes are the coarsest equitable partition, found by
// colour refinement; in the worst case every actor is its own class, which is the unfolded run. Another
// driver's traffic may break the symmetry, and a class then keeps the pace of its slowest member.
#pragma once

#include <limits>

#include "ir/support/hash.h"
#include "runtime/simulator/graph.h"

namespace xhs::runtime {

struct Actor {
  Hash program = 0;        ///< equal for actors that do the same but for the links that they use
  std::vector<int> loads;  ///< in the order of the program; no two actors share one
  Hash outline = 0;        ///< equal for those that also differ only in their transfers' sizes and delays
};

/// Returns, for each actor, the first of its class. Rewrites the loads of those representatives and empties the
/// others'. Where that would leave more than `most_classes`, as hashed or adaptive routes do, the actors of one outline
/// are a class, and advance in step: each of their transfers ends with the slowest of its like.
std::vector<int> fold(const std::vector<Actor>& actors, std::vector<Load>& loads, std::vector<GraphLink>& links,
                      Count most_classes = std::numeric_limits<Count>::max());

/// Gives each representative the contended loads of its whole class, on links that were not folded.
void gather_loads(const std::vector<Actor>& actors, const std::vector<int>& leader, WholeRoutes& routes);

}  // namespace xhs::runtime
