// Local search on a schedule: tasks change device or turn, most often those on the critical chain.
#pragma once

#include "runtime/mapper/timetable.h"

namespace xhs::runtime::mapper {

/// The best of `moves` schedules, each a step from an earlier one. It is no worse than `start` by the model.
Schedule anneal(const Problem& problem, const Schedule& start, Count moves, Hash seed);

}  // namespace xhs::runtime::mapper
