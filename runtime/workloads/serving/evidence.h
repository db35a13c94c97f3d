// How far a service's results can be trusted.
#pragma once

#include <span>

#include "runtime/workloads/evidence.h"
#include "runtime/workloads/serving/fleet.h"

namespace xhs::runtime::serving {

RunKind kind_of(const Fleet& fleet);

/// The spreads of a fleet's results, each with all of its causes.
struct Spreads {
  double tpot = 0;
  double ttft = 0;
  double throughput = 0;
};

/// `error` is the software's own on such runs.
Appraisal appraise(const Fleet& fleet, const Software& software, std::optional<double> error,
                   std::span<const Device* const> devices);
Spreads spreads_of(const Appraisal& appraisal, const Software& software, RunKind kind);

/// `saturated` says that its batches are as full as they can be.
void add_evidence(const Fleet& fleet, bool saturated, std::span<const Device* const> devices, ServingResults& results);

/// Whether a result is set by the rate of requests alone, as long as a service keeps up with it.
bool follows_load(std::string_view result);
/// A service that keeps up with a given rate serves no more, and less only if its capacity is below it. So the doubt
/// about its throughput becomes one about its `headroom`.
void bound_by_load(ServingResults& results);

}  // namespace xhs::runtime::serving
