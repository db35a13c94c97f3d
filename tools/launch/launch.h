// `--emit megatron` and the like: a workload's chosen plan as the flags of the tool that would run it.
#pragma once

#include "runtime/workloads/workload.h"

namespace xhs::tools {

inline constexpr std::string_view kTrainers[] = {"megatron", "torchtitan"};
inline constexpr std::string_view kEngines[] = {"vllm", "sglang", "trtllm", "dynamo"};

struct PlannedJob {
  std::string name;
  const AnyWorkload& workload;
  const runtime::Run& run;  ///< with its programs
  passes::BuiltSystem system;
  DataSource& data;
};

bool is_launcher(std::string_view format);
/// Whether the tool runs that kind of workload at all.
bool launches(std::string_view tool, const AnyWorkload& workload);
/// A shell script, or for TensorRT-LLM its YAML. Throws `unsupported`, which lists all that the tool cannot run.
std::string launch_flags(std::string_view tool, const PlannedJob& job);

}  // namespace xhs::tools
