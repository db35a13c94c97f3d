// One record of a Chakra file (MLCommons, et_def.proto), decoded but not yet interpreted.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace xhs::frontend {

struct ChakraRecord {
  enum Type { kInvalid, kMetadata, kLoad, kStore, kCompute, kSend, kReceive, kCollective };
  enum Figure {
    kIsCpuOp,
    kNumOps,
    kTensorSize,
    kCommType,
    kCommSize,
    kCommSrc,
    kCommDst,
    kCommTag,
    kCommGroup,
    kPid,
    kStream,
    kFigures
  };

  /// Both throw MalformedMessage. The record points into `bytes`.
  void read_node(std::string_view bytes);
  void read_metadata(std::string_view bytes);

  std::uint64_t id = 0;
  std::uint64_t type = kInvalid;
  std::uint64_t start = 0;  ///< in microseconds, like the duration
  std::uint64_t microseconds = 0;
  std::string_view name;
  std::string_view inputs;
  std::vector<std::uint64_t> control;
  std::vector<std::uint64_t> data;
  std::array<std::optional<double>, kFigures> figures;
  std::optional<std::string_view> pg_name;
  std::optional<std::string_view> op_type;
  std::optional<std::string_view> schema;
  bool skips_dimensions = false;  ///< `involved_dim` holds a false
  bool old_schema = false;

 private:
  void clear();
  void read_attribute(std::string_view bytes);
};

}  // namespace xhs::frontend
