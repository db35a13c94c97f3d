// How a service's devices divide into cells, each of which gets a fleet of equal replicas and a share of the load.
#pragma once

#include "runtime/simulator/arrangement.h"

namespace xhs::runtime::serving {

/// The ways worth trying. On a regular machine there is one, with a cell for each part. With faults or unequal wiring,
/// the devices are also divided by the make of their domains, and by their own condition.
std::vector<std::vector<Group>> divisions_into_cells(Machine& machine, const Group& devices);

/// Devices replica by replica. A replica that fits a scale-up domain does not straddle two.
Group slots(Machine& machine, const Group& devices, Count width);

/// The same where each replica has stages of every kind of device, as many of each as all can have. Empty if that does
/// not come to `stages`.
Group slots_of_unequal_stages(Machine& machine, const Group& devices, Count stage_width, Count stages);

/// Of runs of `width` devices, such as replicas or their stages, those that are priced for all: the first that lie
/// within `neighbours` devices, which share links, and one of each other shape or condition. They are priced as running
/// in step, so the slowest sets the pace.
Group sample_of_runs(Machine& machine, std::span<const int> devices, Count width, Count neighbours);

}  // namespace xhs::runtime::serving
