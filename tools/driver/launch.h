// The processes that `mpiexec` or `srun` started together.
#pragma once

#include <memory>
#include <string>

namespace xhs::runtime {
class ProcessGroup;
}

namespace xhs::tools {

/// What a launcher's environment says of this process.
struct Launch {
  int rank = 0;
  int size = 1;
  int on_node = 1;
};
Launch find_launch();

/// Null, with the cause in `why`, if MPI cannot be loaded or does not know the launcher.
std::unique_ptr<runtime::ProcessGroup> join_team(const Launch& launch, std::string& why);

}  // namespace xhs::tools
