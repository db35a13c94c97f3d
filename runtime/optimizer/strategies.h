// Ways to spend a set's budget of simulations.
#pragma once

#include "runtime/optimizer/surrogate.h"

namespace xhs::runtime {

/// A surrogate picks designs to estimate, and the estimates, corrected by what simulations have shown, pick those to
/// simulate. Batches have a fixed size, so the number of threads changes nothing.
void search_guided(CandidateSet& set, Surrogate& surrogate);

/// The same for structures. It edits the best designs so far, masks the edits that are illegal, and lets telemetry and
/// the surrogate each pick some of the rest to estimate.
void search_by_edits(CandidateSet& set, Surrogate& surrogate);

// The baselines.
void search_at_random(CandidateSet& set);
/// Estimates every legal point, or a large sample, and simulates the best.
void search_by_estimate(CandidateSet& set);
void search_by_annealing(CandidateSet& set);
/// NSGA-II (Deb et al., 2002).
void search_by_evolution(CandidateSet& set);

}  // namespace xhs::runtime
