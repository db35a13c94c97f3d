// What one device holds at the peak of a training step.
#pragma once

#include "runtime/workloads/training/layer.h"

namespace xhs::runtime {

struct Memory {
  Bytes weights;
  Bytes gradients;
  Bytes optimizer;
  Bytes activations;
  Bytes logits;
  Bytes buffers;  ///< workspaces, communication buffers, and the layers that ZeRO has gathered
  Bytes fragmentation;
  Bytes offloaded;  ///< held elsewhere, and no part of the total

  Bytes total() const { return weights + gradients + optimizer + activations + logits + buffers + fragmentation; }
};

/// What one micro-batch leaves for the backward pass. Reads what layer_work does of the plan, and `recompute`.
struct Stored {
  Bytes each_layer;
  Bytes working;  ///< of the one layer whose backward pass is running
  Bytes logits;
};
Stored stored_activations(const Job& job, const Plan& plan);

/// The weights of a stage on one device, before ZeRO.
LayerWeights stage_weights(const Job& job, const Plan& plan, const LayerWeights& layer, Count stage, Count layers);

/// What ZeRO leaves each device of them, if each of `sites` keeps a whole copy.
double shard_of(const Plan& plan, const LayerWeights& held, double sites);
Memory stage_memory(const Job& job, const Plan& plan, const LayerWeights& layer, const Stored& stored, Count stage,
                    Count layers, double sites);

}  // namespace xhs::runtime
