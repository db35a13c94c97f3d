// Reads the wire format of Protocol Buffers, in place.
#pragma once

#include <cstdint>
#include <cstring>
#include <exception>
#include <string_view>

namespace xhs::frontend {

struct MalformedMessage : std::exception {};

/// The fields of one message, in the order written. Throws MalformedMessage rather than read past its end.
class Message {
 public:
  enum Wire { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
  explicit Message(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 70 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    throw MalformedMessage();
  }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) throw MalformedMessage();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  /// Moves to the next field, and sets the four members below.
  bool next() {
    if (done()) return false;
    const std::uint64_t key = varint();
    field = key >> 3;
    wire = static_cast<int>(key & 7);
    number = 0;
    bytes = {};
    if (wire == kVarint) {
      number = varint();
    } else if (wire == kBytes) {
      bytes = take(varint());
    } else if (wire == kFixed64 || wire == kFixed32) {
      const std::string_view fixed = take(wire == kFixed64 ? 8 : 4);
      std::memcpy(&number, fixed.data(), fixed.size());
    } else {
      throw MalformedMessage();
    }
    if (field == 0) throw MalformedMessage();
    return true;
  }

  /// Visits the present field's numbers, packed or not.
  template <class Visit>
  void each_number(Visit visit) const {
    if (wire != kBytes) return visit(number);
    for (Message packed(bytes); !packed.done();) visit(packed.varint());
  }

  std::uint64_t field = 0;
  int wire = 0;
  std::uint64_t number = 0;
  std::string_view bytes;

 private:
  std::string_view rest_;
};

}  // namespace xhs::frontend
