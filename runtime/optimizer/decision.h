// One decision under uncertainty: which design is best in expectation, how sure that is, and what would change it.
// docs/uncertainty.md describes the method.
#pragma once

#include "runtime/optimizer/explore.h"

namespace xhs::runtime {

/// Gives a scenario its front, by the goals as they stand.
void judge(const Space& space, const std::vector<Outcome>& points, Scenario& scenario);

/// Gives its points their expected goals and their odds, and then judges it and gives it its certainty.
void decide(const Space& space, RunCache& runs, int jobs, std::vector<Outcome>& points, Scenario& scenario);

}  // namespace xhs::runtime
