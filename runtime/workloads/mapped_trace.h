// What another simulator needs beside a trace: its sizes in bytes, and the network as a few regular dimensions.
#pragma once

#include "ir/data/trace.h"
#include "ir/ops/block.h"
#include "runtime/simulator/machine.h"

namespace xhs::runtime {

/// So many ranks, each with this rate to the others while all of them send.
struct NetworkDimension {
  Count ranks = 1;
  Bandwidth bandwidth;
  Time latency;
};

struct MappedTrace {
  std::shared_ptr<const Trace> trace;
  std::vector<NetworkDimension> dimensions;  ///< innermost first; their ranks multiply to the trace's
  FlopRate flop_rate;
  Bandwidth memory_bandwidth;
};

/// A trace that counts elements, with each `width` bytes wide; any other as it is.
std::shared_ptr<const Trace> in_bytes(const std::shared_ptr<const Trace>& trace, double width);

/// The trace of `ranks` devices that all run a program together. Sends go to the next rank, round a ring.
std::shared_ptr<const Trace> trace_program(const ops::Program& program, const Device& device, int ranks);

/// Rank r runs on `devices[r]`.
MappedTrace map_trace(std::shared_ptr<const Trace> trace, Machine& machine, std::span<const int> devices);

}  // namespace xhs::runtime
