// Task graphs on processors with a contention-free network: as a spec, solved exactly, and checked against a schedule.
// Nothing here uses the mapper.
#pragma once

#include <string>
#include <vector>

#include "tests/support/sandbox.h"

namespace xhs::test {

struct SmallGraph {
  struct Edge {
    int from;
    int to;
    double seconds;  ///< between different processors
  };
  std::vector<std::vector<double>> seconds;  ///< by task and processor
  std::vector<Edge> edges;

  std::string spec(const std::string& mapper) const;
  /// By branch and bound.
  double optimum() const;
  /// What is wrong with the `schedule` and `time` of a workload's results; empty if nothing is.
  std::string fault_in(const Json& results) const;
};

/// Says so if two tasks of a `schedule` hold one device at once, or if `time` is not the last finish.
std::string clash_in(const Json& results);

}  // namespace xhs::test
