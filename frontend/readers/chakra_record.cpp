#include "frontend/readers/chakra_record.h"

#include <algorithm>
#include <bit>

#include "frontend/readers/protobuf.h"

namespace xhs::frontend {
namespace {

constexpr std::string_view kFigureNames[] = {"is_cpu_op",  "num_ops",  "tensor_size", "comm_type",
                                             "comm_size",  "comm_src", "comm_dst",    "comm_tag",
                                             "comm_group", "pid",      "stream"};
constexpr int kBoolList = 28;
constexpr int kString = 29;

/// Producers disagree on the encoding of a number, so any scalar will do.
std::optional<double> scalar(const Message& value) {
  const std::uint64_t raw = value.number;
  switch (value.field) {
    case 3: return std::bit_cast<double>(raw);
    case 5: return std::bit_cast<float>(static_cast<std::uint32_t>(raw));
    case 7:
    case 23: return static_cast<std::int32_t>(raw);
    case 9:
    case 25: return static_cast<double>(static_cast<std::int64_t>(raw));
    case 15:
    case 17: return static_cast<double>(static_cast<std::int64_t>((raw >> 1) ^ -(raw & 1)));
    case 11:
    case 13:
    case 19:
    case 21:
    case 27: return static_cast<double>(raw);
    default: return std::nullopt;
  }
}

}  // namespace

void ChakraRecord::clear() {
  id = type = start = microseconds = 0;
  name = inputs = {};
  control.clear();
  data.clear();
  figures.fill(std::nullopt);
  pg_name = op_type = schema = std::nullopt;
  skips_dimensions = old_schema = false;
}

/// The first attribute of a name wins.
void ChakraRecord::read_attribute(std::string_view bytes) {
  std::string_view key;
  Message value("");
  for (Message attribute(bytes); attribute.next();) {
    if (attribute.field == 1) key = attribute.bytes;
    if (attribute.field > 2) value = attribute;
  }
  if (value.field == kString) {
    std::optional<std::string_view>* word = key == "pg_name"   ? &pg_name
                                            : key == "op_type" ? &op_type
                                            : key == "schema"  ? &schema
                                                               : nullptr;
    if (word != nullptr && !*word) *word = value.bytes;
  } else if (value.field == kBoolList && key == "involved_dim") {
    for (Message list(value.bytes); list.next();)
      list.each_number([&](std::uint64_t involved) { skips_dimensions |= involved == 0; });
  } else if (const std::optional<double> number = scalar(value)) {
    const auto figure =
        key == "pg_name" ? std::ptrdiff_t{kCommGroup} : std::ranges::find(kFigureNames, key) - kFigureNames;
    if (figure < kFigures && !figures[figure]) figures[figure] = number;
  }
}

void ChakraRecord::read_node(std::string_view bytes) {
  clear();
  for (Message node(bytes); node.next();) {
    const bool numeric = node.field == 1 || node.field == 3 || node.field == 7;
    if (numeric && node.wire != Message::kVarint) throw MalformedMessage();
    switch (node.field) {
      case 1: id = node.number; break;
      case 2: name = node.bytes; break;
      case 3: type = node.number; break;
      case 4: node.each_number([&](std::uint64_t other) { control.push_back(other); }); break;
      case 5: node.each_number([&](std::uint64_t other) { data.push_back(other); }); break;
      case 6: start = node.number; break;
      case 7: microseconds = node.number; break;
      case 8:
        for (Message info(node.bytes); type == kMetadata && info.next();)
          inputs = info.field == 1 ? info.bytes : inputs;
        break;
      case 10: read_attribute(node.bytes); break;
      case 11: old_schema = true; break;
      default: break;
    }
  }
}

void ChakraRecord::read_metadata(std::string_view bytes) {
  clear();
  for (Message metadata(bytes); metadata.next();) {
    if (metadata.field == 1 && metadata.wire == Message::kVarint)
      old_schema = true;  // a node's id: those files have no metadata
    if (metadata.field == 2 && !old_schema) read_attribute(metadata.bytes);
  }
}

}  // namespace xhs::frontend
