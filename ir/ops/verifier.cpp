#include "ir/ops/verifier.h"

#include "ir/ops/attributes.h"
#include "ir/support/text.h"

namespace xhs::ops {
namespace {

bool is_size(double number) { return std::isfinite(number) && number >= 0; }

class BlockVerifier {
 public:
  explicit BlockVerifier(const Block& block) : block_(block), written_(block.tensors.size()) {}

  std::vector<std::string> run() {
    for (TensorId id = 0; exists(id); ++id) {
      if (!is_size(block_.tensors[id].elements)) report(text("%{} has {} elements", id, block_.tensors[id].elements));
      written_[id] = block_.tensors[id].is_weight() || id == block_.input || id == block_.output_gradient;
    }
    for (const Node& node : block_.nodes) {
      check_sizes(node);
      check_phase(node);
      for (const Operand& input : node.inputs) check_input(node, input);
      for (const Operand& output : node.outputs) check_output(node, output);
    }
    for (TensorId id = 0; exists(id); ++id) {
      if (!written_[id]) report(text("nothing writes %{}", id));
    }
    for (const TensorId end : {block_.input, block_.output, block_.output_gradient}) {
      if (end != kNoTensor && !exists(end)) report(text("there is no tensor %{}", end));
    }
    return std::move(faults_);
  }

 private:
  bool exists(TensorId id) const { return id >= 0 && id < count_of(block_.tensors); }
  void report(const std::string& fault) { faults_.push_back(text("in `{}`, {}", block_.name, fault)); }

  void check_sizes(Node node) {
    const auto check = [&](std::string_view name, auto value) {
      if constexpr (std::is_same_v<decltype(value), double>) {
        if (!is_size(value)) report(text("`{}` has {}={}", node.name, name, value));
      }
    };
    check("count", node.count);
    for_each_attribute(node.op, check);
  }

  void check_phase(const Node& node) {
    if (node.phase == Phase::Forward && past_forward_)
      report(text("`{}` goes forward after the forward pass", node.name));
    past_forward_ |= node.phase != Phase::Forward;
  }

  void check_input(const Node& node, const Operand& input) {
    if (!exists(input.tensor) || !written_[input.tensor])
      return report(text("`{}` reads %{} before anything writes it", node.name, input.tensor));
    if (input.layout != block_.tensors[input.tensor].layout || input.all_keys)
      report(text("`{}` needs %{} in a layout that no transfer gives it", node.name, input.tensor));
  }

  void check_output(const Node& node, const Operand& output) {
    if (!exists(output.tensor)) return report(text("there is no tensor %{}", output.tensor));
    const bool accumulates = block_.tensors[output.tensor].kind == Tensor::Kind::Gradient;
    if (written_[output.tensor] && !accumulates) report(text("`{}` overwrites %{}", node.name, output.tensor));
    written_[output.tensor] = true;
  }

  const Block& block_;
  std::vector<bool> written_;
  bool past_forward_ = false;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> verify(const Block& block) { return BlockVerifier(block).run(); }

std::vector<std::string> verify(const Program& program) {
  std::vector<std::string> faults;
  for (const Block& block : program.blocks) std::ranges::move(verify(block), std::back_inserter(faults));
  for (const Program::Chunk& chunk : program.chunks) {
    for (const Program::Run& run : chunk.runs) {
      if (run.block < 0 || run.block >= count_of(program.blocks) || run.count < 1)
        faults.push_back(text("stage {} cannot run @{} {} times", chunk.stage, run.block, run.count));
    }
  }
  return faults;
}

}  // namespace xhs::ops
