#include "passes/layers/builder.h"

#include "ir/support/divisors.h"
#include "ir/support/text.h"

namespace xhs::passes {

BlockBuilder::BlockBuilder(std::string_view name, const Lowering& lowering, const Model& model)
    : lowering_(lowering),
      hidden_(real(model.hidden)),
      streams_(real(model.residual_streams)),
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
  return tensor({name, rows(layout) * width, precision().activations, layout});
}

TensorId BlockBuilder::weight(std::string_view name, double elements, Dtype dtype, ops::Tensor::Kind kind) {
  return tensor({name, elements, dtype, Layout::Whole, kind});
}

void BlockBuilder::add(std::string_view name, const ops::Op& op, Purpose purpose, ops::Operands inputs,
                       ops::Operands outputs, double count) {
  block_.nodes.emplace_back(name, op, purpose, ops::Phase::Forward, inputs, outputs, count);
}

ops::Elementwise BlockBuilder::moving(double elements, double launches) const {
  const Dtype dtype = precision().activations;
  return {.traffic = {elements * bytes_of(dtype)}, .launches = launches, .dtype = dtype};
}

TensorId BlockBuilder::linear(std::string_view name, TensorId input, double in, double out, Split split,
                              WeightRole role) {
  Layout needs = stream_;
  Layout gives = stream_;
  if (split == Split::Columns) {
    needs = Layout::Whole;
    gives = Layout::Features;
  } else if (split == Split::Rows) {
    needs = Layout::Features;
    gives = Layout::Partial;
  }
  const TensorId matrix = weight(name, in * out, precision().weights[role]);
  const TensorId output = activation(name, out, gives);
  const ops::Gemm product{.m = rows(gives),
                          .n = out,
                          .k = in,
                          .dtype = precision().compute[role],
                          .weight_type = precision().weights[role]};
  add(name, product, Purpose::Projection, {saved(use(input, needs)), use(matrix)}, {use(output)});
  return output;
}

TensorId BlockBuilder::pointwise(std::string_view name, ops::Operands inputs, double width, Layout layout,
                                 double weights) {
  const TensorId output = activation(name, width, layout);
  double moved = elements(output);
  for (Operand& input : inputs) {
    input.saved = true;
    moved += elements(input.tensor);
  }
  if (weights > 0) inputs.push_back(use(weight(name, weights, precision().activations)));
  add(name, moving(moved), Purpose::Pointwise, inputs, {use(output)});
  return output;
}

/// With hyper-connections, a product of all streams gives the weights by which a layer reads them, writes them and
/// mixes them (Xie et al., 2025).
TensorId BlockBuilder::collapse_streams(TensorId input) {
  const double gates = streams_ * (2 + streams_);
  const Dtype dtype = precision().activations;
  const TensorId matrix = weight("stream_gates", streams_ * hidden_ * gates, dtype);
  const TensorId gated = activation("stream_gates", gates, stream_);
  add("stream_gates", ops::Gemm{rows(stream_), gates, streams_ * hidden_, dtype}, Purpose::Projection,
      {saved(use(input, stream_)), use(matrix)}, {use(gated)});
  return pointwise("collapse_streams", {use(input, stream_), use(gated)}, hidden_, stream_);
}

TensorId BlockBuilder::norm(TensorId input) {
  if (streams_ > 1) input = collapse_streams(input);
  const TensorId scale = weight("norm", hidden_, precision().activations);
  const TensorId output = activation("norm", hidden_, stream_);
  add("norm", moving(2 * elements(output)), Purpose::Pointwise, {saved(use(input, stream_)), use(scale)},
      {use(output)});
  return output;
}

TensorId BlockBuilder::residual(TensorId input, TensorId result) {
  const TensorId sum = activation("residual", streams_ * hidden_, stream_);
  ops::Operands outputs = {use(sum)};
  // Frameworks that do not fuse attention also drop out, and keep the mask (Korthikanti et al., 2022).
  if (!lowering_.fused_attention)
    outputs.push_back(saved(use(tensor({"dropout_mask", elements(sum), Dtype::Int8, stream_}))));
  add("residual", moving((2 + 1 / streams_) * elements(sum)), Purpose::Residual,
      {use(input, stream_), use(result, stream_)}, outputs);
  return sum;
}

TensorId BlockBuilder::feed_forward(TensorId input, Count whole_width, bool gated, WeightRole role) {
  const double width = share_of_inputs(whole_width, sharding().tp, role);
  const TensorId up = linear("up", input, hidden_, gated ? 2 * width : width, Split::Columns, role);
  const TensorId activated = activation("activation", width, Layout::Features);
  add("activation", moving(elements(up) + elements(activated)), Purpose::Pointwise, {saved(use(up))}, {use(activated)});
  return linear("down", activated, width, hidden_, Split::Rows, role);
}

double BlockBuilder::share_of_inputs(Count inputs, Count ranks, WeightRole role) {
  const Dtype dtype = precision().weights[role];
  const Count block = format_of(dtype).block_inputs;
  if (block == 1 || ranks == 1) return ratio(inputs, ranks);
  const auto is_whole = [&](Count ways) { return inputs % (ways * block) == 0; };
  if (format_of(dtype).block_outputs > 1 && !is_whole(ranks) && !cut_block_) {
    const std::string narrower = text("use `tp = {}`", largest_divisor(ranks, ranks, is_whole));
    cut_block_ = {PlanField::Tp,
                  text("`{}` has a scale for each block of {} x {}, and {} ranks leave each {} of the {} inputs of a "
                       "matrix of `{}`",
                       dtype_name(dtype), block, format_of(dtype).block_outputs, ranks, ratio(inputs, ranks),
                       grouped(inputs), name_of(role)),
                  role == WeightRole::Experts ? narrower + ", or a larger `ep`" : narrower};
  }
  return real(ceil_div(inputs, ranks * block) * block);
}

TensorId BlockBuilder::input() { return block_.input = activation("input", streams_ * hidden_, stream_); }

ops::Block BlockBuilder::finish(TensorId output) {
  block_.output = output;
  return std::move(block_);
}

}  // namespace xhs::passes
