// A schedule as it is built, task by task: when inputs would arrive over links that earlier transfers occupy, and what
// each device holds. It is the mapper's quick model; the event engine has the last word.
#pragma once

#include "runtime/mapper/platform.h"

namespace xhs::runtime::mapper {

struct Schedule {
  std::vector<int> devices;             ///< by task
  std::vector<int> order;               ///< of all tasks: each follows its inputs and the earlier tasks of its device
  double makespan = kNever;             ///< by the model; kNever if some task found no room
  int unplaced = -1;                    ///< that task
  std::vector<std::vector<int>> after;  ///< by task, where tasks share devices: those whose cores it takes over
};

class Timetable {
 public:
  explicit Timetable(const Problem& problem);
  void clear();

  /// When all of a task's inputs would be on a device. `blocker` gets the task whose output comes last.
  double ready(int task, int device) { return fetch<false>(task, device, nullptr); }
  /// The same, but the transfers take place.
  double send_inputs(int task, int device, int* blocker = nullptr) { return fetch<true>(task, device, blocker); }
  /// Call it after `send_inputs`.
  void place(int task, int device, double finish);
  bool has_room(int task, int device) const;

  int device_of(int task) const { return placed_[task].device; }
  double finish(int task) const { return placed_[task].finish; }

 private:
  struct Placed {
    double finish = 0;
    int device = -1;
  };
  struct Copy {
    double arrival;
    int device;
    int next;
  };
  /// A link's latest stretch of work. A transfer fits into what was left idle before it, or joins its end.
  struct Stretch {
    double since = 0;
    double until = 0;
    double idle = 0;
  };

  template <bool Commit>
  double fetch(int task, int device, int* blocker);
  const Copy* copy_on(int output, int device) const;
  void check_placing(int task, int device, double finish) const;

  const Problem& problem_;
  const Dag& dag_;
  bool contention_;
  bool tight_ = false;  ///< some device could run out of memory
  std::vector<Placed> placed_;
  std::vector<int> first_copy_;  ///< by output
  std::vector<Copy> copies_;
  std::vector<Stretch> links_;
  std::vector<std::pair<int, Stretch>> changed_;
  std::vector<double> held_;  ///< by device
  std::vector<double> peak_;  ///< of what is not held for good
  std::vector<double> live_;
  std::vector<int> unread_;  ///< by output
};

}  // namespace xhs::runtime::mapper
