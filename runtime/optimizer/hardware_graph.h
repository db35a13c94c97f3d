// A design's hardware as a small graph: one node for each template and each fabric, however large the machine.
#pragma once

#include "passes/hardware/totals.h"
#include "runtime/evaluation/outcome.h"

namespace xhs::runtime {

/// Each node comes after those that it holds.
std::vector<HardwareNode> hardware_graph(passes::BuiltSystem system);
bool is_accelerator(const HardwareNode& node);

/// What a machine has of each thing that a workload can be short of, as logarithms. A device's speed is the geometric
/// mean of its arithmetic and its memory's bandwidth.
struct Provision {
  double devices = 0;     ///< its accelerators, or without those its CPUs
  double throughput = 0;  ///< their speeds together
  double fastest = 0;
  double slowest = 0;
  double bisection = 0;  ///< of all its fabrics, for each device
};
Provision provision_of(const std::vector<HardwareNode>& graph);

}  // namespace xhs::runtime
