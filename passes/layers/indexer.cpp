#include "passes/layers/indexer.h"

namespace xhs::passes {

void choose_keys(BlockBuilder& block, const Indexer& indexer, TensorId source, double source_width, TensorId keys,
                 const Reach& reach) {
  const double query_width = real(indexer.heads * indexer.head_dim);
  const TensorId queries =
      block.linear("index_q", source, source_width, query_width, Split::None, WeightRole::Attention);
  // Its queries and its key are normed, rotated and quantised.
  const TensorId rotated =
      block.pointwise("index_rotary", {block.use(queries), block.use(keys)}, query_width, block.stream());
  const auto add = [&](std::string_view name, double batch, double rows, double seen, double stored) {
    const ops::Indexing kernel{
        batch, rows, seen, stored, real(indexer.heads), real(indexer.head_dim), real(indexer.top_k)};
    block.add(name, kernel, Purpose::Sequence, {BlockBuilder::saved(block.use(rotated))}, {});
  };
  const auto& [prompts, decodes] = block.lowering().tokens;
  const double sharers = real(block.sharding().cp) * (block.stream() == Layout::Tokens ? block.tp() : 1);
  if (prompts.sequences > 0)
    add("index", prompts.sequences, prompts.length / sharers, reach.mean_keys(prompts), reach.keys_read(prompts));
  if (decodes.sequences > 0)
    add("decode_index", decodes.sequences, decodes.drafted, reach.keys_at(decodes.context),
        reach.keys_at(decodes.context));
}

Bytes index_key_bytes(const Indexer& indexer) {
  return {real(indexer.head_dim) * bytes_of(ops::Indexing().dtype) + ops::Indexing::kScaleBytes};
}

}  // namespace xhs::passes
