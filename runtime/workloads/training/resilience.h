// What failures cost a training job: checkpoints, lost work, restarts, and waits for repairs.
#pragma once

#include <map>

#include "passes/hardware/repairs.h"
#include "runtime/workloads/training/placement.h"

namespace xhs::runtime {

class Resilience {
 public:
  /// A checkpoint holds `state`.
  Resilience(const TrainingWorkload& workload, Placement& placement, Bytes state);

  bool waits_for_repairs() const { return !units_.empty(); }
  /// Of a plan on so many devices, whose spares are all that it leaves idle.
  double availability(Count devices);
  /// Sets the goodput and what explains it, given the time and the devices used. Throws a Failure.
  void apply(TrainingResults& results);

 private:
  Time checkpoint_time(Count devices);

  const TrainingWorkload& workload_;
  Placement& placement_;
  Machine& machine_;
  Bytes state_;
  std::vector<passes::RepairUnit> units_;
  // By the number of devices.
  std::map<Count, double> availabilities_;
  std::map<Count, Time> checkpoint_times_;
};

}  // namespace xhs::runtime
