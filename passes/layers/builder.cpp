#include "passes/layers/builder.h"

namespace xhs::passes {

BlockBuilder::BlockBuilder(std::string_view name, const Lowering& lowering, Count hidden)
    : lowering_(lowering),
      hidden_(real(hidden)),
      tokens_(lowering.tokens.count() / real(lowering.sharding.cp)),
      stream_(effective(lowering.sharding.sequence_parallel ? Layout::Tokens : Layout::Whole)),
      block_{std::string(name)} {
  constexpr std::size_t kUsualNodes = 64;  // of a layer with its backward pass
  block_.nodes.reserve(kUsualNodes);
  block_.tensors.reserve(kUsualNodes);
}

TensorId BlockBuilder::tensor(ops::Tensor tensor) {
  tensor.layout = effective(tensor.layout);
  return block_.add(tensor);
}

TensorId BlockBuilder::activation(std::string_view name, double width, Layout layout) {
  return tensor({name, rows(layout) * width, precision().activations(), layout});
}

TensorId BlockBuilder::weight(std::string_view name, double elements, Dtype dtype, ops::Tensor::Kind kind) {
  return tensor({name, elements, dtype, Layout::Whole, kind});
}

void BlockBuilder::add(std::string_view name, const ops::Op& op, Purpose purpose, ops::Operands inputs,
                       ops::Operands outputs, double count) {
  block_.nodes.emplace_back(name, op, purpose, ops::Phase::Forward, inputs, outputs, count);
}

ops::Elementwise BlockBuilder::moving(double elements, double launches) const {
  const Dtype dtype = precision().activations();
  return {.traffic = {elements * bytes_of(dtype)}, .launches = launches, .dtype = dtype};
}

TensorId BlockBuilder::linear(std::string_view name, TensorId input, double in, double out, Split split) {
  Layout needs = stream_;
  Layout gives = stream_;
  if (split == Split::Columns) {
    needs = Layout::Whole;
    gives = Layout::Features;
  } else if (split == Split::Rows) {
    needs = Layout::Features;
    gives = Layout::Partial;
  }
  const TensorId matrix = weight(name, in * out, precision().weights);
  const TensorId output = activation(name, out, gives);
  const ops::Gemm product{
      .m = rows(gives), .n = out, .k = in, .dtype = precision().compute, .weight_type = precision().weights};
  add(name, product, Purpose::Projection, {saved(use(input, needs)), use(matrix)}, {use(output)});
  return output;
}

TensorId BlockBuilder::norm(TensorId input) {
  const TensorId scale = weight("norm", hidden_, precision().activations());
  const TensorId output = activation("norm", hidden_, stream_);
  add("norm", moving(2 * elements(output)), Purpose::Pointwise, {saved(use(input, stream_)), use(scale)},
      {use(output)});
  return output;
}

TensorId BlockBuilder::residual(TensorId input, TensorId result) {
  const TensorId sum = activation("residual", hidden_, stream_);
  ops::Operands outputs = {use(sum)};
  // Frameworks that do not fuse attention also drop out, and keep the mask (Korthikanti et al., 2022).
  if (!lowering_.fused_attention)
    outputs.push_back(saved(use(tensor({"dropout_mask", elements(sum), Dtype::Int8, stream_}))));
  add("residual", moving(3 * elements(sum)), Purpose::Residual, {use(input, stream_), use(result, stream_)}, outputs);
  return sum;
}

TensorId BlockBuilder::feed_forward(TensorId input, double width, bool gated) {
  const TensorId up = linear("up", input, hidden_, gated ? 2 * width : width, Split::Columns);
  const TensorId activated = activation("activation", width, Layout::Features);
  add("activation", moving(elements(up) + elements(activated)), Purpose::Pointwise, {saved(use(up))}, {use(activated)});
  return linear("down", activated, width, hidden_, Split::Rows);
}

TensorId BlockBuilder::input() { return block_.input = activation("input", hidden_, stream_); }

ops::Block BlockBuilder::finish(TensorId output) {
  block_.output = output;
  return std::move(block_);
}

}  // namespace xhs::passes
