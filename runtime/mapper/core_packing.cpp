#include "runtime/mapper/core_packing.h"

#include <algorithm>

namespace xhs::runtime::mapper {
namespace {

struct Core {
  double free = 0;
  int last_task = -1;
};

}  // namespace

Schedule pack_cores(const Problem& problem, std::vector<int> order) {
  Platform& platform = problem.platform;
  const int tasks = problem.dag.size();
  Schedule schedule{std::vector<int>(tasks), std::move(order), 0, -1, std::vector<std::vector<int>>(tasks)};
  Timetable table(problem);
  std::vector<std::vector<Core>> cores;  // by device, the first to be free first
  cores.reserve(platform.size());
  for (int device = 0; device < platform.size(); ++device) cores.emplace_back(platform.cores(platform.kind_of(device)));

  for (const int task : schedule.order) {
    int best = -1;
    double start = 0;
    double finish = kNever;
    for (int device = 0; device < platform.size(); ++device) {
      const int kind = platform.kind_of(device);
      const double duration = problem.time(task, kind);
      if (duration == kNever) continue;
      const double free = cores[device][problem.cores_taken(task, kind) - 1].free;
      if (free + duration >= finish || !table.has_room(task, device)) continue;
      const double earliest = std::max(free, table.ready(task, device));
      if (earliest + duration >= finish) continue;
      best = device;
      start = earliest;
      finish = earliest + duration;
    }
    if (best < 0) return {.unplaced = task};
    table.send_inputs(task, best);
    table.place(task, best, finish);
    schedule.devices[task] = best;
    schedule.makespan = std::max(schedule.makespan, finish);

    // It takes the cores that came free last, which leaves the longer gaps to later tasks.
    std::vector<Core>& own = cores[best];
    const auto end = std::ranges::upper_bound(own, start, {}, &Core::free);
    for (Core& core : std::span(end - problem.cores_taken(task, platform.kind_of(best)), end)) {
      std::vector<int>& after = schedule.after[task];
      if (core.last_task >= 0 && (after.empty() || after.back() != core.last_task)) after.push_back(core.last_task);
      core = {finish, task};
    }
    std::ranges::stable_sort(own, {}, &Core::free);
  }
  return schedule;
}

}  // namespace xhs::runtime::mapper
