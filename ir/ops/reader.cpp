#include <llvm/ADT/StringExtras.h>

#include <stdexcept>

#include "ir/ops/attributes.h"
#include "ir/ops/text.h"
#include "ir/support/text.h"

namespace xhs::ops {
namespace {

using llvm::StringRef;

class Reader {
 public:
  Program read(StringRef printed) {
    for (const StringRef line : llvm::split(printed, '\n')) {
      ++line_number_;
      rest_ = line.trim();
      if (!rest_.empty() && !rest_.starts_with("//")) read_line();
    }
    return std::move(program_);
  }

 private:
  [[noreturn]] void refuse(std::string_view expected, std::string_view found) const {
    throw std::invalid_argument(text("line {}: expected {}, but found `{}`", line_number_, expected, found));
  }

  StringRef word() {
    const auto [first, rest] = llvm::getToken(rest_);
    rest_ = rest.ltrim();
    return first;
  }

  std::size_t index_in(Names names, std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) refuse(join({names.begin(), names.end()}, ", ", " or "), name);
    return found - names.begin();
  }

  void parse(StringRef written, double& into) const {
    if (written.getAsDouble(into)) refuse("a number", written);
  }
  template <class Enum>
  void parse(StringRef written, Enum& into) const {
    into = static_cast<Enum>(index_in(names_of(into), written));
  }

  template <class Integer>
  Integer whole(StringRef written, StringRef sign = "") const {
    StringRef digits = written;
    Integer number = 0;
    if (!digits.consume_front(sign) || digits.getAsInteger(10, number))
      refuse(text("`{}` and a whole number", std::string_view(sign)), written);
    return number;
  }

  Block& block() {
    if (program_.blocks.empty()) refuse("`block`", rest_);
    return program_.blocks.back();
  }

  void read_line() {
    if (rest_.consume_front("block ")) return read_header();
    if (rest_.consume_front("stage ")) return read_chunk();
    if (rest_.starts_with("%")) return read_tensor();
    read_node();
  }

  void read_header() {
    if (const StringRef number = word(); whole<std::size_t>(number, "@") != program_.blocks.size())
      refuse("the next block's number", number);
    Block& header = program_.blocks.emplace_back(word().str());
    constexpr std::string_view kEnds[] = {"input", "output", "output_gradient"};
    TensorId* const ends[] = {&header.input, &header.output, &header.output_gradient};
    while (!rest_.empty()) {
      const auto [end, tensor] = word().split('=');
      *ends[index_in(kEnds, end)] = whole<TensorId>(tensor, "%");
    }
  }

  void read_chunk() {
    Program::Chunk& chunk = program_.chunks.emplace_back(whole<Count>(word()));
    while (!rest_.empty()) {
      const auto [number, count] = word().split('*');
      chunk.runs.push_back({whole<int>(number, "@"), count.empty() ? 1 : whole<Count>(count)});
    }
  }

  void read_tensor() {
    if (const StringRef number = word(); whole<std::size_t>(number, "%") != block().tensors.size())
      refuse("the next tensor's number", number);
    Tensor tensor;
    parse(word(), tensor.kind);
    tensor.name = word();
    parse(word(), tensor.elements);
    parse(word(), tensor.dtype);
    parse(word(), tensor.layout);
    block().add(tensor);
  }

  void read_node() {
    Node node;
    parse(word(), node.phase);
    parse(word(), node.purpose);
    node.name = word();
    node.op = blank_op(index_in(kOpNames, word()));
    Operands* operands = nullptr;
    while (!rest_.empty()) {
      const StringRef next = word();
      if (next == "in") {
        operands = &node.inputs;
      } else if (next == "out") {
        operands = &node.outputs;
      } else if (operands == nullptr) {
        read_attribute(next, node);
      } else {
        if (operands->size() == Operands::kCapacity) refuse("fewer operands", next);
        operands->push_back(read_operand(next));
      }
    }
    block().nodes.push_back(node);
  }

  void read_attribute(StringRef written, Node& node) const {
    const std::pair<StringRef, StringRef> key_and_value = written.split('=');
    bool known = false;
    const auto take = [&](StringRef name, auto& member) {
      if (name != key_and_value.first) return;
      parse(key_and_value.second, member);
      known = true;
    };
    take("count", node.count);
    for_each_attribute(node.op, take);
    if (!known) refuse("an attribute of the operator", written);
  }

  Operand read_operand(StringRef written) {
    const auto [number, marks] = written.split(':');
    const auto tensor = whole<TensorId>(number, "%");
    if (tensor < 0 || tensor >= count_of(block().tensors)) refuse("a tensor of the block", written);
    Operand operand = block().use(tensor);
    for (const StringRef mark : llvm::split(marks, ':')) {
      if (mark == "saved") {
        operand.saved = true;
      } else if (mark == "all_keys") {
        operand.all_keys = true;
      } else if (!mark.empty()) {
        parse(mark, operand.layout);
      }
    }
    return operand;
  }

  Program program_;
  StringRef rest_;
  int line_number_ = 0;
};

}  // namespace

Program read_program(std::string_view printed) { return Reader().read(printed); }

}  // namespace xhs::ops
