// What the estimator needs of a block, folded from its nodes: the time of its kernels, and its exchanges.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>

#include "ir/support/hash.h"
#include "runtime/cost/framework.h"

namespace xhs::runtime {

struct Exchange {
  ops::Collective collective;
  double count = 1;
  double overlap = 0;  ///< the share that the software can run beside compute
  double hidden = 0;   ///< the share that there is enough compute for; the estimator sets it
};
using Exchanges = llvm::SmallVector<Exchange, 6>;

/// The host launches kernels ahead of the device, so it shows only where it is about as slow.
Time with_host(Time compute, Time launching);

/// The forward or the backward pass of one block.
struct Pass {
  Time compute;
  Time attention;  ///< the part of it that context-parallel traffic can hide behind
  Time experts;    ///< the part of it in the experts' own kernels, without those that are repeated
  Time launching;  ///< what the host needs to launch it
  Exchanges exchanges;

  Time with_host() const { return runtime::with_host(compute, launching); }
};

/// Whether a zero-bubble schedule puts it off: it does so for the gradients of the layers' weights.
inline bool is_deferrable(const ops::Node& node) {
  return node.phase == ops::Phase::WeightGradient && node.purpose != ops::Purpose::Head;
}

struct BlockWork {
  Pass forward;
  Pass backward;
  Time recompute;        ///< the part of the backward pass that repeats the forward one
  Time weight_gradient;  ///< the part of a layer's backward pass that a schedule may defer

  Time kernels() const { return forward.with_host() + backward.with_host(); }
};

/// Prices blocks on one kind of device. The plans of a job meet the same few kernels again and again, so it remembers
/// their times.
class WorkPricer {
 public:
  WorkPricer(const Device& device, const Software& software, Dtype precision)
      : software_(software), nodes_(device, software, precision) {}

  /// With `any_experts`, a bound on the kernels of the same layer under every division of its experts.
  BlockWork price(const ops::Block& block, bool any_experts = false);

 private:
  struct KnownKernel {
    ops::Op op;
    ops::Purpose purpose;
    Time time;
  };

  Time time_of(const ops::Node& node);
  Time least_time_of(const ops::Node& node);
  double overlap_of(const ops::Collective& collective, ops::Phase phase) const;

  const Software& software_;
  NodePricer nodes_;
  llvm::DenseMap<Hash, int> places_;  ///< in `known_`
  std::vector<KnownKernel> known_;
};

}  // namespace xhs::runtime
