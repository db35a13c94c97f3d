// The processes that `mpiexec` or `srun` started together.
#pragma once

#include <memory>
#include <string>

#include "ir/space/space.h"
#include "runtime/optimizer/batch_evaluator.h"

namespace xhs::driver {

/// What a launcher's environment says of this process.
struct Launch {
  int rank = 0;
  int size = 1;
  int on_node = 1;
};
Launch find_launch();

/// The processes that search together.
class SearchTeam {
 public:
  /// Those that give the same `question`, in the same folder. If MPI cannot be used, it warns, and each is alone.
  SearchTeam(const Launch& launch, const std::string& question, Diagnostics& diagnostics);

  /// Whether another process speaks for this one.
  bool follows() const { return processes_ != nullptr && processes_->rank > 0; }

  /// Null for a process that is alone.
  runtime::ProcessGroup* processes() const { return processes_.get(); }
  /// Every process reads the spec and opens the store for itself, and none may search unless all can. Each says once
  /// whether it is ready, by giving its spec or null; further calls ask nobody.
  bool all_ready(const Space* space, Diagnostics& diagnostics);

 private:
  std::unique_ptr<runtime::ProcessGroup> processes_;
  bool asked_ = false;
};

}  // namespace xhs::driver
