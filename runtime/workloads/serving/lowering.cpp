#include "runtime/workloads/serving/lowering.h"

#include "passes/parallel/fusion.h"
#include "passes/parallel/shard.h"

namespace xhs::runtime::serving {

using passes::Stack;

ops::Block forward_block(const Service& service, const Stack& stack, const Layout& layout, int block,
                         const passes::Tokens& tokens) {
  const passes::Lowering lowering{.tokens = tokens,
                                  .sharding = sharding_of(service, stack.model(), layout),
                                  .precision = service.precision_of(stack.model()),
                                  .output = passes::Output::Sample};
  ops::Block lowered = stack.lower(block, lowering);
  passes::shard(lowered, lowering.sharding);
  passes::fuse_residuals(lowered);
  return lowered;
}

std::vector<Bytes> weights_by_block(const Service& service, const Stack& stack, const Layout& layout) {
  std::vector<Bytes> weights(stack.blocks());
  for (int block = 0; block < stack.blocks(); ++block)
    weights[block] = ops::weight_bytes_of(forward_block(service, stack, layout, block, any_tokens(1)), layout.pp > 1);
  return weights;
}

passes::Cut cut_by_size(const Stack& stack, std::span<const Bytes> weights, Count stages) {
  passes::Cut even = passes::cut_into_chunks(passes::deal_evenly(stack.layers(), stages), 1);
  if (stack.uniform() || stages == 1) return even;
  const auto size = [&](Count /*stage*/, Count first, Count end) {
    Bytes sum;
    for (int block = Stack::kFirstLayer; block < stack.blocks(); ++block)
      sum += real(stack.count(block, first, end)) * weights[block];
    return sum.value;
  };
  return passes::balance(even, size).value_or(even);
}

ops::Program iteration_program(const Service& service, const Layout& layout, const passes::Tokens& tokens) {
  const Stack& stack = service.stack;
  // Only the last token of a prompt needs its logits.
  const passes::Tokens sampled =
      any_tokens(tokens.prompts.sequences + tokens.decodes.sequences * tokens.decodes.drafted);
  std::vector<ops::Block> blocks;
  blocks.reserve(stack.blocks());
  for (int block = 0; block < stack.blocks(); ++block)
    blocks.push_back(forward_block(service, stack, layout, block, block == Stack::kHead ? sampled : tokens));
  ops::Block hand_over{"hand_over",
                       {{"activations", passes::boundary_send(blocks.back(), layout.tp), ops::Purpose::Transfer}}};
  const passes::Cut cut = cut_by_size(stack, weights_by_block(service, stack, layout), layout.pp);
  return passes::pipeline(stack, cut, std::move(blocks), std::move(hand_over));
}

}  // namespace xhs::runtime::serving
