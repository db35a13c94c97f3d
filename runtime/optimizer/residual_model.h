// A Gaussian process on the residuals of the estimator against the simulator (Rasmussen and Williams, 2006).
#pragma once

#include "runtime/optimizer/candidate_set.h"

namespace xhs::runtime {

/// For estimated candidates, a lower confidence bound on the scores that a simulation would give. One that is likely to
/// break a requirement is marked down, and one without goals gets none.
std::vector<Scores> acquisition_values(const CandidateSet& set, const std::vector<int>& candidates);

}  // namespace xhs::runtime
