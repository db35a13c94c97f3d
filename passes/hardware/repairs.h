// Hardware that is out of service while it is repaired, and how often a job has enough that is not.
#pragma once

#include "passes/hardware/totals.h"

namespace xhs::passes {

/// Nodes or racks of one size. A failure anywhere in one takes all its processors out of service.
struct RepairUnit {
  Count processors = 0;
  double mean_in_repair = 0;  ///< their failure rate times their repair time, by Little's law
};

/// Of the accelerators, or in a system without any, of the CPUs. Empty if nothing has a `repair_time`.
std::vector<RepairUnit> repair_units(BuiltSystem system);

/// The share of time in which `spares` processors can stand in for all that are in repair, for a job on the given
/// share of the units.
double availability(std::span<const RepairUnit> units, double share, Count spares);

}  // namespace xhs::passes
