// Scheduling tasks that each take some of a CPU's cores.
#pragma once

#include "runtime/mapper/timetable.h"

namespace xhs::runtime::mapper {

/// Takes the tasks in this order, and gives each the cores on which it finishes first.
Schedule pack_cores(const Problem& problem, std::vector<int> order);

}  // namespace xhs::runtime::mapper
