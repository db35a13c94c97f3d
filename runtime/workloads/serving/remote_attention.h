// Decoding with attention on other devices than the weights. Micro-batches pass between the two at every layer, so that
// each side works on one while the other has the next (Zhu et al., MegaScale-Infer, 2025).
#pragma once

#include "runtime/workloads/serving/iteration.h"

namespace xhs::runtime::serving {

struct RemoteAttention {
  std::shared_ptr<IterationPricer> pricer;  ///< of the same layout, on those devices
  std::vector<int> devices;
  double each = 1;  ///< of them, for each device of the pool
  Bandwidth link;   ///< between a device of the pool and its own
  Time latency;

  struct Iteration {
    Cost cost;
    Count micro_batches = 1;
  };
  /// With the number of micro-batches that is quickest. `token` is a device's cache for one.
  Iteration iteration(IterationPricer& weights, const Batch& batch, Bytes token) const;
};

/// Each of `pool` gets an equal share of `remote`. The pricer is left to the caller.
RemoteAttention attach_attention(Machine& machine, std::span<const int> pool, std::vector<int> remote);

}  // namespace xhs::runtime::serving
