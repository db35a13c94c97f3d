// Comma-separated values (RFC 4180), with quantities as plain numbers in base units.
#pragma once

#include "runtime/evaluation/evaluation.h"

#include "driver/disk.h"

namespace xhs::tools {

std::string csv_row(const std::vector<Value>& cells);
/// A column's name, and with `units` its base unit: `power (W)`.
std::string csv_heading(const std::string& name, Dimension dimension, bool units);
/// One row for each design: its params, goals, reports, totals, and each workload's results and plan.
std::string designs_as_csv(const Space& space, std::span<const runtime::Outcome> designs,
                           const std::vector<driver::Input>& inputs, bool units = false);

}  // namespace xhs::tools
