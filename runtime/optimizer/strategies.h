// Ways to spend a pool's budget of simulations.
#pragma once

#include "runtime/optimizer/surrogate.h"

namespace xhs::runtime {

/// A surrogate picks designs to estimate, and the estimates, corrected by what simulations have shown, pick those to
/// simulate. Batches have a fixed size, so the number of threads changes nothing.
void search_guided(Pool& pool, Surrogate& surrogate);

// The baselines.
void search_at_random(Pool& pool);
/// Estimates every legal point, or a large sample, and simulates the best.
void search_by_estimate(Pool& pool);
void search_by_annealing(Pool& pool);
/// NSGA-II (Deb et al., 2002).
void search_by_evolution(Pool& pool);

}  // namespace xhs::runtime
