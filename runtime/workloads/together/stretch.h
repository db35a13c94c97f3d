// What becomes of a job's results when it runs slower or faster than it did alone.
#pragma once

#include "ir/results/results.h"

namespace xhs::runtime::sharing {

/// All of its work takes `factor` times as long. A service that is `under_load` carries the same load with longer
/// latencies.
void stretch(AnyResults& results, double factor, bool under_load);
void delay_first_token(ServingResults& results, Time delay);
/// Borrowed devices get a training job through its tokens `gain` times as fast. Its step stays that of its own devices.
void hasten(TrainingResults& results, double gain);
/// A service on a slice of its devices has that share of their price and their energy.
void charge_slice(ServingResults& results, double slice);

}  // namespace xhs::runtime::sharing
