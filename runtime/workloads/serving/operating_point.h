// Finding by simulation the load at which a fleet runs.
#pragma once

#include "runtime/workloads/serving/search.h"

namespace xhs::runtime::serving {

/// Simulates an estimated operation under `offer`; or, if that is empty, finds the most that meets the limits.
Operation operate(Operation estimated, const Offer& offer);

/// A closed loop of `each` requests for every replica of the main pool.
Offer loop_of(const Fleet& fleet, double each);

}  // namespace xhs::runtime::serving
