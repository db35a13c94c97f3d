// The kinds of instance that a spec can make.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/design/names.h"

namespace xhs::inline ir {

enum class Kind {
  Protocol,
  Accelerator,
  Cpu,
  Memory,
  Nic,
  Switch,
  Cable,
  Package,  // the containers, smallest first
  Node,
  Rack,
  Pod,
  Cluster,
  Model,
  Workload,
  Calibration,
  Software,
  Topology,
  Op,
  Block,
  Indexer,
  Plan,
  Task,
  Link,
  Fabric,
  Process,
  Die,
  Packaging,
  Distribution,
};
inline constexpr std::string_view kKindNames[] = {
    "protocol",    "accelerator", "cpu",      "memory",  "nic",     "switch",    "cable",
    "package",     "node",        "rack",     "pod",     "cluster", "model",     "workload",
    "calibration", "software",    "topology", "op",      "block",   "indexer",   "plan",
    "task",        "link",        "fabric",   "process", "die",     "packaging", "distribution"};
constexpr Names names_of(Kind /*tag*/) { return kKindNames; }
constexpr std::string_view kind_name(Kind kind) { return name_of(kind); }

/// A set of kinds.
using Kinds = std::uint32_t;
constexpr Kinds only(Kind kind) { return 1U << static_cast<int>(kind); }
inline constexpr Kinds kProcessors = only(Kind::Accelerator) | only(Kind::Cpu);
inline constexpr Kinds kDevices = kProcessors | only(Kind::Memory) | only(Kind::Nic) | only(Kind::Switch);
inline constexpr Kinds kContainers =
    only(Kind::Package) | only(Kind::Node) | only(Kind::Rack) | only(Kind::Pod) | only(Kind::Cluster);
inline constexpr Kinds kHardware = kDevices | kContainers;
constexpr bool among(Kind kind, Kinds kinds) { return (only(kind) & kinds) != 0; }

}  // namespace xhs::inline ir
