// Divides devices among the jobs that do not say what they are `on`.
#pragma once

#include "runtime/cost/collective.h"
#include "runtime/workloads/together/tenant.h"

namespace xhs::runtime::sharing {

/// Gives each job that has no tenure yet a run of `units`, which are nodes or single devices, so that all are content
/// when they run side by side. Returns the tenures of all. Throws `shortfall`, placed at `subject`.
std::vector<Tenure> split(std::span<Tenant> tenants, std::vector<Tenure> settled, const std::vector<Group>& units,
                          Fidelity fidelity, Subject subject);

}  // namespace xhs::runtime::sharing
