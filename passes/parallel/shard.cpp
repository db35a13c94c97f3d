#include "passes/parallel/shard.h"

#include <llvm/ADT/SmallVector.h>

namespace xhs::passes {
namespace {

using ops::Layout;
using ops::Operand;
using ops::TensorId;

class Sharder {
 public:
  Sharder(ops::Block& block, const Sharding& sharding) : block_(block), sharding_(sharding) {}

  void run() {
    for (; position_ < block_.nodes.size(); ++position_) {
      ops::Operands inputs = block_.nodes[position_].inputs;
      for (Operand& input : inputs) provide(input);
      block_.nodes[position_].inputs = inputs;
    }
    if (block_.output == ops::kNoTensor || sharding_.tp == 1) return;
    Operand output{block_.output, sharding_.sequence_parallel ? Layout::Tokens : Layout::Whole};
    provide(output);
    block_.output = output.tensor;
  }

 private:
  struct Converted {
    TensorId from;
    TensorId to;
  };

  /// Operators that need the same tensor in the same way share one collective.
  void provide(Operand& operand) {
    if (!operand.all_keys && operand.layout == block_.tensors[operand.tensor].layout) return;
    const auto* known = std::ranges::find_if(converted_, [&](const Converted& converted) {
      return converted.from == operand.tensor && block_.tensors[converted.to].layout == operand.layout;
    });
    if (known == converted_.end()) {
      const TensorId made = operand.all_keys ? gather_keys(operand.tensor) : convert(operand.tensor, operand.layout);
      known = &converted_.emplace_back(Converted{operand.tensor, made});
    }
    operand.tensor = known->to;
    operand.all_keys = false;
  }

  /// The keys pass round a ring, so a rank holds one other's shard at a time (Liu et al., 2023).
  TensorId gather_keys(TensorId keys) {
    const ops::Tensor shard = block_.tensors[keys];
    return insert({Collective::AllGather, ops::Axis::Context, shard.bytes() * real(sharding_.cp)}, keys, shard);
  }

  TensorId convert(TensorId input, Layout needed) {
    ops::Tensor result = block_.tensors[input];
    const Layout given = result.layout;
    result.layout = needed;
    if (given == Layout::Tokens && needed == Layout::Whole) {
      result.elements *= real(sharding_.tp);
      return insert({Collective::AllGather, ops::Axis::Tensor, result.bytes()}, input, result);
    }
    assert(given == Layout::Partial && (needed == Layout::Whole || needed == Layout::Tokens));
    const Bytes terms = result.bytes();
    if (needed == Layout::Whole) return insert({Collective::AllReduce, ops::Axis::Tensor, terms}, input, result);
    result.elements /= real(sharding_.tp);
    return insert({Collective::ReduceScatter, ops::Axis::Tensor, terms}, input, result);
  }

  TensorId insert(const ops::Collective& collective, TensorId input, const ops::Tensor& result) {
    const TensorId output = block_.add(result);
    block_.nodes.insert(block_.nodes.begin() + static_cast<std::ptrdiff_t>(position_++), {result.name,
                                                                                          collective,
                                                                                          ops::Purpose::Transfer,
                                                                                          ops::Phase::Forward,
                                                                                          {block_.use(input)},
                                                                                          {block_.use(output)}});
    return output;
  }

  ops::Block& block_;
  const Sharding& sharding_;
  std::size_t position_ = 0;  ///< of the node whose operands are being provided
  llvm::SmallVector<Converted, 8> converted_;
};

}  // namespace

void shard(ops::Block& block, const Sharding& sharding) {
  if (sharding.tp > 1 || sharding.cp > 1) Sharder(block, sharding).run();
}

}  // namespace xhs::passes
