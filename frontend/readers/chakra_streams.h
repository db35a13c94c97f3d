// PyTorch orders a device's kernels by their CUDA stream alone: those of one stream run one after the other.
#pragma once

#include <unordered_map>

#include "ir/data/trace.h"

namespace xhs::frontend {

/// The recorded start of each node that has a stream.
using StartsById = std::unordered_map<std::uint64_t, std::uint64_t>;

/// Makes each node wait for the one before it on its stream: by their starts and then their ids, but never against
/// their other dependencies.
void order_streams(RankTrace& rank, const StartsById& starts);

}  // namespace xhs::frontend
