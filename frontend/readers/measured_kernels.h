// The rows of tables of measured kernels. docs/calibration.md names their columns.
#pragma once

#include "frontend/readers/measured_row.h"

namespace xhs::frontend::measured {

void add_gemm(const Row& row, Measurements& into);
void add_attention(const Row& row, Measurements& into);
void add_experts(const Row& row, Measurements& into);
void add_latent_attention(const Row& row, Measurements& into);
void add_scan(const Row& row, Measurements& into);

}  // namespace xhs::frontend::measured
