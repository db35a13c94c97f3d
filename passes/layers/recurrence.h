// What recurrent layers share: a short convolution, and a scan over a state of fixed size.
#pragma once

#include "passes/layers/builder.h"
#include "passes/layers/heads.h"

namespace xhs::passes {

/// One rank's share.
struct Recurrence {
  double heads = 0;
  double key_heads = 0;
  double key_dim = 0;
  double value_dim = 0;
  ops::ScanRule rule = ops::ScanRule::Decay;
  Dtype state_type = Dtype::Fp32;
  double conv_channels = 0;
  double conv_tokens = 0;

  double width() const { return heads * value_dim; }
  /// The scan's state, and the earlier tokens that the convolution spans, in 16 bits.
  State state() const;
};

TensorId convolve(BlockBuilder& block, TensorId projected, const Recurrence& recurrence);
/// Gives the result of all heads.
TensorId scan(BlockBuilder& block, ops::Operands inputs, const Recurrence& recurrence);

}  // namespace xhs::passes
