#include "ir/ops/attributes.h"
#include "ir/ops/text.h"
#include "ir/support/text.h"

namespace xhs::ops {
namespace {

std::string spelled(double number) { return text("{}", number); }

template <class Enum>
std::string spelled(Enum value) {
  return std::string(names_of(value)[static_cast<std::size_t>(value)]);
}

std::vector<std::string> attributes(Op op) {
  std::vector<std::string> words;
  for_each_attribute(op,
                     [&](std::string_view name, auto value) { words.push_back(text("{}={}", name, spelled(value))); });
  return words;
}

/// It leaves out the attributes that are as in a blank operator, but for those that say where a transfer goes.
std::string print_op(const Op& op) {
  const std::vector<std::string> own = attributes(op);
  const std::vector<std::string> blank = attributes(blank_op(op.index()));
  std::string line(kOpNames[op.index()]);
  for (std::size_t i = 0; i < own.size(); ++i) {
    const bool telling = own[i].starts_with("kind=") || own[i].starts_with("axis=");
    if (telling || own[i] != blank[i]) line += " " + own[i];
  }
  return line;
}

std::string print_operands(const Block& block, const Operands& operands) {
  std::string list;
  for (const Operand& operand : operands) {
    list += text(" %{}", operand.tensor);
    if (operand.layout != block.tensors[operand.tensor].layout) list += ":" + spelled(operand.layout);
    if (operand.all_keys) list += ":all_keys";
    if (operand.saved) list += ":saved";
  }
  return list;
}

std::string print_block(const Block& block, std::size_t number) {
  std::string out = text("block @{} {}", number, block.name);
  for (const auto& [name, tensor] : {std::pair("input", block.input), std::pair("output", block.output),
                                     std::pair("output_gradient", block.output_gradient)}) {
    if (tensor != kNoTensor) out += text(" {}=%{}", name, tensor);
  }
  out += '\n';
  for (std::size_t i = 0; i < block.tensors.size(); ++i) {
    const Tensor& tensor = block.tensors[i];
    out += text("  %{} {} {} {} {} {}\n", i, spelled(tensor.kind), tensor.name, tensor.elements, spelled(tensor.dtype),
                spelled(tensor.layout));
  }
  for (const Node& node : block.nodes) {
    out += text("  {} {} {} {}", spelled(node.phase), spelled(node.purpose), node.name, print_op(node.op));
    if (node.count != 1) out += text(" count={}", node.count);
    if (!node.inputs.empty()) out += " in" + print_operands(block, node.inputs);
    if (!node.outputs.empty()) out += " out" + print_operands(block, node.outputs);
    out += '\n';
  }
  return out;
}

}  // namespace

std::string print(const Program& program) {
  std::string out;
  for (std::size_t i = 0; i < program.blocks.size(); ++i) out += print_block(program.blocks[i], i);
  for (const Program::Chunk& chunk : program.chunks) {
    out += text("stage {}", chunk.stage);
    for (const Program::Run& run : chunk.runs)
      out += run.count == 1 ? text(" @{}", run.block) : text(" @{}*{}", run.block, run.count);
    out += '\n';
  }
  return out;
}

}  // namespace xhs::ops
