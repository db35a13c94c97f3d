// A Gaussian process on the gap between the estimator and the simulator (Rasmussen and Williams, 2006).
#pragma once

#include "runtime/optimizer/pool.h"

namespace xhs::runtime {

/// For estimated candidates, the scores that a simulation would give with some luck. One that is likely to break a
/// requirement is marked down, and one without goals gets none.
std::vector<Scores> hoped_results(const Pool& pool, const std::vector<int>& candidates);

}  // namespace xhs::runtime
