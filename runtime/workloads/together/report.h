// The results of a `together`, from those of its jobs.
#pragma once

#include "runtime/workloads/together/tenant.h"

namespace xhs::runtime::sharing {

/// Each tenure has its run, and names its devices.
Run report(Machine& machine, std::span<const Tenant> tenants, std::vector<Tenure> tenures, const Options& options);

}  // namespace xhs::runtime::sharing
