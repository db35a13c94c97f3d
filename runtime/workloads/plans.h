// What the plans and results of all workloads share.
#pragma once

#include "ir/design/flaw.h"
#include "ir/design/model.h"
#include "ir/space/value.h"
#include "ir/support/diagnostic.h"

namespace xhs::runtime {

/// Placed at that field of the block `written`, or else at the workload's `plan`.
Diagnostic plan_fault(Object& workload, Object& written, const Flaw& flaw);

/// Throws `range` if the workload's `routing_imbalance` is more than the model's experts allow.
void check_imbalance(Object& workload, const Model& model);

/// `tp 8, pp 4, dp 16, ...`, without what is at its plainest.
std::string plan_in_words(const Map& plan);

/// Whether results are those of a service, which is judged by its throughput and not by its time.
inline bool is_served(const Map& results) { return results.field("ttft") != nullptr; }
/// Seconds for the whole workload, or for a token of a service.
double pace_of(const Map& results);

}  // namespace xhs::runtime
