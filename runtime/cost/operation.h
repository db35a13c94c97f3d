// One operator alone on a device, with no framework between them.
#pragma once

#include "ir/design/tasks.h"
#include "runtime/cost/device.h"

namespace xhs::runtime {

ops::Op lower(const KernelCall& call);

/// The type that a kernel computes in.
Dtype dtype_of(const ops::Op& op);
/// Whether it needs a rate for that type. A stream without arithmetic needs only a memory.
bool does_arithmetic(const ops::Op& op);
bool can_run(const ops::Op& op, const Device& device);

/// Nothing for a transfer, whose price is a communicator's to say.
Time op_time(const Device& device, const ops::Op& op);
/// What it needs in memory at once; nothing for a stream, which may pass over its bytes many times.
Bytes operand_bytes(const ops::Op& op);

}  // namespace xhs::runtime
