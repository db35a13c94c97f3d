// Mapping a graph of tasks onto a platform. The effort depends on the graph's size, never on the clock.
#pragma once

#include "runtime/mapper/execution.h"

namespace xhs::runtime::mapper {

/// The schedules that are worth replaying, the best by the model first.
std::vector<Schedule> propose(const Problem& problem, Mapper method);

/// The fastest of them on the event engine. Throws `out-of-memory` if none fits.
Execution map_graph(const Problem& problem, Mapper method);

struct Bounds {
  double chain = 0;  ///< the longest path, with each task on its best device and nothing sent
  double work = 0;   ///< with all devices always busy

  double most() const { return std::max(chain, work); }
};
/// No schedule is shorter than either.
Bounds lower_bounds(const Problem& problem);

}  // namespace xhs::runtime::mapper
