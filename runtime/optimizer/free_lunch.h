// Finds params that buy a better goal for nothing: a sign that a template lacks a price.
#pragma once

#include "runtime/optimizer/explore.h"

namespace xhs::runtime {

void warn_of_free_lunches(const Space& space, const std::vector<Outcome>& points, Diagnostics& diagnostics);

}  // namespace xhs::runtime
