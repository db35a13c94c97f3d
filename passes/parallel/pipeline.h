// Pipeline parallelism: cuts a stack into chunks of consecutive layers, and deals the chunks to the stages in turn.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <span>

#include "passes/layers/stack.h"

namespace xhs::passes {

struct Cut {
  Count stages = 1;
  std::vector<Count> ends;  ///< of each chunk, in layers

  Count chunks() const { return count_of(ends); }
  Count stage_of(Count chunk) const { return chunk % stages; }
  Count first(Count chunk) const { return chunk == 0 ? 0 : ends[chunk - 1]; }
};

/// The layers of each stage, as frameworks deal them. Those that do not divide go to the stages before the last, which
/// has the head, and from the end, where fewer micro-batches are in flight.
std::vector<Count> deal_evenly(Count layers, Count stages);

/// Stages of so many layers, each in `chunks_per_stage` chunks.
Cut cut_into_chunks(std::span<const Count> stage_layers, Count chunks_per_stage);

/// The blocks of the layers from `first` up to `end`, with the embedding and the head if `chunk` is at that end of
/// `cut`.
Mix mix_of(const Stack& stack, const Cut& cut, Count chunk, Count first, Count end);
inline Mix mix_of(const Stack& stack, const Cut& cut, Count chunk) {
  return mix_of(stack, cut, chunk, cut.first(chunk), cut.ends[chunk]);
}

/// What a chunk would cost with the layers from `first` up to `end`; infinite if it cannot hold them. More layers never
/// cost less.
using ChunkCost = llvm::function_ref<double(Count chunk, Count first, Count end)>;

/// The cut whose dearest chunk costs least, to within 1%. Its boundaries stay as near to those of `start` as that
/// allows. Nothing if no cut has a finite cost.
std::optional<Cut> balance(const Cut& start, ChunkCost cost);

/// What one rank sends to the next stage after this layer. Tensor-parallel ranks each send a share, even of a tensor
/// that all of them hold.
ops::Send boundary_send(const ops::Block& layer, Count tp);

/// `blocks` are the stack's. Every chunk but the last ends by running `hand_over`.
ops::Program pipeline(const Stack& stack, const Cut& cut, std::vector<ops::Block> blocks, ops::Block hand_over);

}  // namespace xhs::passes
