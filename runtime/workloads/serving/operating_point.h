// Finding by simulation the load at which a fleet runs.
#pragma once

#include "runtime/workloads/serving/search.h"

namespace xhs::runtime::serving {

/// Simulates an estimated operating point under `load`; or, if that is empty, finds the most that meets the limits.
OperatingPoint find_operating_point(OperatingPoint estimated, const OfferedLoad& load);

/// A closed loop of `each` requests for every replica of the main pool.
OfferedLoad loop_of(const Fleet& fleet, double each);

}  // namespace xhs::runtime::serving
