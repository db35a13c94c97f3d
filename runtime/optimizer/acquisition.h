// Which candidates to try next, given what is hoped of each.
#pragma once

#include "runtime/optimizer/candidate_set.h"

namespace xhs::runtime {

/// The candidates that would move a front furthest, each counted as part of it for those that follow. A candidate's
/// worth is how much better it is, on its best goal, than the member of the front that comes nearest to beating it.
std::vector<int> most_promising(const CandidateSet& set, const std::vector<int>& candidates,
                                std::vector<Scores> acquisition,
                                std::optional<Observation> DesignCandidate::* observation, Count wanted);

/// Simulates so many of the estimated designs: those that promise most once the estimator's errors are allowed for.
void simulate_most_promising(CandidateSet& set, Count count);

}  // namespace xhs::runtime
