// The indexer of sparse attention: small heads in 8 bits that score every key, so that attention needs only the best.
#pragma once

#include "passes/layers/builder.h"
#include "passes/layers/reach.h"

namespace xhs::passes {

/// Makes its queries from `source`, of `source_width` values a token, and scores the `keys` within `reach`. Each
/// tensor-parallel rank does so with all heads, for the tokens that it holds.
void choose_keys(BlockBuilder& block, const Indexer& indexer, TensorId source, double source_width, TensorId keys,
                 const Reach& reach);

Bytes index_key_bytes(const Indexer& indexer);

}  // namespace xhs::passes
