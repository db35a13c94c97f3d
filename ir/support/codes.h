// The catalogue of diagnostic codes. `xhsc --explain CODE` prints an entry, and the tests run every entry's example.
#pragma once

#include <span>
#include <string_view>

namespace xhs::inline ir {

enum class Code {
  Syntax,
  Import,
  UnknownName,
  UnknownField,
  AmbiguousName,
  Duplicate,
  MissingField,
  Type,
  Dimension,
  Unit,
  Range,
  Cycle,
  Limit,
  RackPower,
  RackHeight,
  RackWeight,
  Cooling,
  SwitchRadix,
  PortReuse,
  PortCount,
  Protocol,
  CableReach,
  Unreachable,
  DomainSize,
  Reticle,
  Interposer,
  Shoreline,
  UnknownTotal,
  Dtype,
  Plan,
  OutOfMemory,
  Overload,
  LatencyLimit,
  Requirement,
  Infeasible,
  DataFile,
  Deadlock,
  Unsupported,
  Unformatted,
  Store,
  Interrupted,
  Usage,
  CommentedDivision,
  UncheckedLimit,
  TightMemory,
  FreeLunch,
  DataQuirk,
  NoEffect,
  FreeCables,
  NoPlugin,
  SplitNumber,
  WideOverride,
  PastContext,
  WouldNotLaunch,
  GrowingQueue,
  BetterPlan,
  Shortfall,
  WholeMachine,
};

struct CodeEntry {
  Code code;
  std::string_view name;
  bool warning;
  std::string_view rule;
  std::string_view example;  ///< a whole spec that draws the code; empty where that takes more than a spec
  std::string_view flag;     ///< the mode in which the example draws it, if a plain check does not
};

const CodeEntry& describe(Code code);
std::span<const CodeEntry> all_codes();

}  // namespace xhs::inline ir
