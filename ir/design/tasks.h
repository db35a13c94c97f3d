// Kernels as a spec calls them, and the tasks and edges that a `tasks` workload declares.
#pragma once

#include <optional>
#include <variant>

#include "ir/design/collective.h"
#include "ir/design/dtype.h"
#include "ir/design/places.h"

namespace xhs::inline ir {

struct GemmCall {
  static constexpr std::string_view kName = "gemm";

  Count m = 0;
  Count n = 0;
  Count k = 0;
  Dtype dtype = Dtype::Bf16;
};

enum class AttentionPhase : std::uint8_t { Prefill, Decode };
inline constexpr std::string_view kAttentionPhaseNames[] = {"prefill", "decode"};
constexpr Names names_of(AttentionPhase /*tag*/) { return kAttentionPhaseNames; }

struct AttentionCall {
  static constexpr std::string_view kName = "attention";

  AttentionPhase phase = AttentionPhase::Prefill;
  Count batch = 0;
  Count sequence = 0;
  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Dtype dtype = Dtype::Bf16;
};

struct StreamCall {
  static constexpr std::string_view kName = "stream";

  Flops flops;
  Bytes bytes;
  Dtype dtype = Dtype::Bf16;
};

using KernelCall = std::variant<GemmCall, AttentionCall, StreamCall>;

enum class Mapper : std::uint8_t { LocalSearch, Heft, Peft };
inline constexpr std::string_view kMapperNames[] = {"local_search", "heft", "peft"};
constexpr Names names_of(Mapper /*tag*/) { return kMapperNames; }

/// Processors as a task names them: by their kind, by their template, or by their place in the system.
struct ProcessorSet {
  bool cpus = false;
  bool accelerators = false;
  std::vector<const Part*> parts;
  std::vector<int> places;  ///< in WrittenTasks::places
};

struct MeasuredTime {
  ProcessorSet on;
  Time time;
};

struct WrittenTask {
  std::string name;
  int family = 0;  ///< in WrittenTasks::families
  Location at;
  std::optional<KernelCall> op;
  std::vector<MeasuredTime> times;  ///< the first that names a device holds there
  std::optional<ProcessorSet> runs_on;
  std::optional<Bytes> memory;
  Bytes holds;
  std::optional<Collective> collective;
  std::optional<Bytes> size;
};

/// From each of some tasks to each of others.
struct WrittenEdges {
  std::vector<int> from;
  std::vector<int> to;
  Bytes carries;
};

struct WrittenTasks {
  std::vector<std::string> families;  ///< the `task` members
  std::vector<WrittenTask> tasks;
  std::vector<WrittenEdges> edges;
  std::vector<Places> places;  ///< each distinct list that a task names
  Count pairs = 0;             ///< that the edges join
};

}  // namespace xhs::inline ir
