#include "passes/layers/recurrence.h"

namespace xhs::passes {
namespace {

/// Each context-parallel rank sums up its own tokens in one state, and they gather those (Sun et al., 2025).
Operand states_of_other_shards(BlockBuilder& block, const ops::Scan& kernel, Operand tokens) {
  const TensorId states = block.tensor(
      {"shard_state", kernel.state_bytes().value / bytes_of(kernel.state_type), kernel.state_type, Layout::Features});
  block.add("shard_state", ops::Elementwise{.traffic = kernel.state_bytes()}, Purpose::Sequence, {tokens},
            {block.use(states)});
  Operand all = block.use(states);
  all.all_keys = true;
  return all;
}

}  // namespace

State Recurrence::state() const {
  return {
      .fixed = {width() * key_dim * bytes_of(state_type) + conv_channels * (conv_tokens - 1) * bytes_of(Dtype::Bf16)}};
}

TensorId convolve(BlockBuilder& block, TensorId projected, const Recurrence& recurrence) {
  const TensorId taps =
      block.weight("conv", recurrence.conv_channels * recurrence.conv_tokens, block.precision().activations);
  const TensorId output = block.activation("conv", recurrence.conv_channels, Layout::Features);
  block.add("conv", block.moving(2 * block.elements(output)), Purpose::Pointwise,
            {BlockBuilder::saved(block.use(projected)), block.use(taps)}, {block.use(output)});
  return output;
}

TensorId scan(BlockBuilder& block, ops::Operands inputs, const Recurrence& recurrence) {
  const auto& [prompts, decodes] = block.lowering().tokens;
  const auto kernel_for = [&](double batch, double length, bool stepwise) {
    return ops::Scan{batch,
                     length,
                     recurrence.heads,
                     recurrence.key_heads,
                     recurrence.key_dim,
                     recurrence.value_dim,
                     recurrence.rule,
                     block.precision().activations,
                     recurrence.state_type,
                     stepwise};
  };
  for (Operand& input : inputs) input.saved = true;
  const TensorId result = block.activation("scan", recurrence.width(), Layout::Features);
  if (prompts.sequences > 0) {
    const ops::Scan kernel = kernel_for(prompts.sequences, prompts.length / real(block.sharding().cp), false);
    ops::Operands all = inputs;
    if (block.sharding().cp > 1) all.push_back(states_of_other_shards(block, kernel, block.use(inputs[0].tensor)));
    block.add("scan", kernel, Purpose::Sequence, all, {block.use(result)});
  }
  if (decodes.sequences > 0) {
    // Beside prompts, it fills in its rows of their result.
    const ops::Operands outputs = prompts.sequences > 0 ? ops::Operands{} : ops::Operands{block.use(result)};
    block.add("decode_scan", kernel_for(decodes.sequences, decodes.drafted, true), Purpose::Sequence, inputs, outputs);
  }
  return result;
}

}  // namespace xhs::passes
