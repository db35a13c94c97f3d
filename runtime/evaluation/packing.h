// Runs and outcomes as CBOR, for stores and for other processes. Nothing is rounded. The places of diagnostics are
// offsets in the space's files, so they hold only for the same text.
#pragma once

#include <string>
#include <string_view>

#include "runtime/evaluation/outcome.h"
#include "runtime/workloads/workload.h"

namespace xhs::runtime {

/// Its results and its diagnostics, under the name of its workload for whoever reads the store.
std::string pack_run(const std::string& workload, const Run& run, const Space& space);
Run unpack_run(std::string_view bytes, const Space& space);

/// One process's share of a batch of points.
struct BatchShare {
  bool stopped = false;
  Diagnostics faults;
  /// By the point's place in the batch. An outcome travels without its `point` and its `unchecked`.
  std::vector<std::pair<Count, Outcome>> outcomes;
};
std::string pack_share(const BatchShare& share, const Space& space);
BatchShare unpack_share(std::string_view bytes, const Space& space);

}  // namespace xhs::runtime
