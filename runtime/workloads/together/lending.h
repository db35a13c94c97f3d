// The devices that services do not need in the troughs of their curves, lent to a training job.
#pragma once

#include "runtime/workloads/together/tenant.h"

namespace xhs::runtime::sharing {

/// What can be lent in each of the equal windows of one period.
struct Troughs {
  Time period;
  std::vector<std::vector<int>> spare;

  /// Adds what a service leaves, in whole units of so many devices.
  void add(const ServingWorkload& service, const Tenure& tenure, Count unit);
};

/// The job on its own devices, and as much faster as the troughs make it. Each change of size costs its `restart_time`.
Tenure with_loan(Tenant& trainer, const Allotment& own, Fidelity fidelity, const Troughs& troughs);

}  // namespace xhs::runtime::sharing
