// The price of a `gemm(...)`, an `attention(...)` or a `stream(...)`.
#pragma once

#include "runtime/cost/device.h"

namespace xhs::runtime {

struct Priced {
  Time time;
  Flops flops;
  Bytes bytes;
  std::optional<double> error;  ///< of the calibration, on such kernels
};

Dtype dtype_of(Object& op);
/// A stream without arithmetic needs only a memory.
bool can_run(Object& op, const Device& device);
Priced price(Object& op, const Device& device);
/// What it needs in memory at once; nothing for a stream, which may pass over its bytes many times.
Bytes operand_bytes(Object& op);

}  // namespace xhs::runtime
