// The work of one micro-batch on one device: a layer's kernels and exchanges, the ends of the model, and what they
// store. Layers of several sorts (dense or with experts, windowed or not) are taken at their mean.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include "ir/support/hash.h"
#include "runtime/cost/collective.h"
#include "runtime/workloads/training/job.h"

namespace xhs::runtime {

enum class Axis { Tensor, Context, Expert, ExpertTensor, Data, ExpertData, SiteData };
inline constexpr int kAxes = 7;

struct Exchange {
  Axis axis = Axis::Tensor;
  Collective op = Collective::AllReduce;
  Bytes bytes;
  double count = 1;
  double overlap = 0;  ///< the share that the software can run beside compute
  double hidden = 0;   ///< the share that there is enough compute for; the estimator sets it
};

/// The forward or the backward pass of one layer.
struct Pass {
  Time compute;
  Time attention;  ///< the part of it that context-parallel traffic can hide behind
  llvm::SmallVector<Exchange, 12> exchanges;
};

struct LayerWork {
  Pass forward;
  Pass backward;
  Time recompute;        ///< the part of the backward pass that repeats the forward one
  Time weight_gradient;  ///< the part of it that nothing upstream waits for
  Time selective;        ///< the part of the forward pass that selective recomputation would repeat
  Time embedding;        ///< forward; the backward pass takes as long
  Time head;             ///< forward, with the loss; the backward pass takes twice as long
  Bytes boundary;        ///< what one device sends to the next stage
};

/// As a plan's `ep`, it asks for a bound on the kernels under any division of the experts.
inline constexpr Count kAnyExperts = 0;

/// Times of GEMMs by a hash of their shape, device and speed. The plans of one job meet the same few again and again.
using GemmTimes = llvm::DenseMap<Hash, Time>;

/// Without recomputation. Reads only the plan's tp, cp, ep, etp, micro_batch and sequence_parallel.
LayerWork layer_work(const Job& job, const Plan& plan, const Device& device, GemmTimes& known);
void add_recompute(LayerWork& work, Recompute recompute);

/// The weights that one device holds of one layer, before ZeRO.
struct LayerWeights {
  double dense = 0;
  double expert = 0;
};
LayerWeights layer_weights(const Model& model, const Plan& plan);

}  // namespace xhs::runtime
