#include "tools/launch/launch.h"

#include <llvm/ADT/STLExtras.h>

#include "tools/launch/engines.h"
#include "tools/launch/trainers.h"

namespace xhs::tools {

bool is_launcher(std::string_view format) {
  return llvm::is_contained(kTrainers, format) || llvm::is_contained(kEngines, format);
}

bool launches(std::string_view tool, const AnyWorkload& workload) {
  return llvm::is_contained(kTrainers, tool) ? std::holds_alternative<TrainingWorkload>(workload)
                                             : std::holds_alternative<ServingWorkload>(workload);
}

std::string launch_flags(std::string_view tool, const PlannedJob& job) {
  if (tool == "megatron") return launch::for_megatron(launch::Training(job));
  if (tool == "torchtitan") return launch::for_torchtitan(launch::Training(job));
  const launch::Deployment deployment(job);
  return tool == "dynamo" ? launch::for_dynamo(deployment) : launch::for_engine(tool, deployment);
}

}  // namespace xhs::tools
