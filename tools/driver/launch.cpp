#include "tools/driver/launch.h"

#include <llvm/ADT/StringRef.h>

#include <cstdlib>

#include "plugins/api.h"
#include "runtime/optimizer/batch_evaluator.h"
#include "runtime/support/plugin.h"

namespace xhs::tools {
namespace {

int first_set(std::initializer_list<const char*> variables, int otherwise) {
  for (const char* variable : variables) {
    if (int value = 0; !llvm::StringRef(std::getenv(variable)).getAsInteger(10, value)) return value;
  }
  return otherwise;
}

class MpiProcesses : public runtime::ProcessGroup {
 public:
  explicit MpiProcesses(std::string& why)
      : exchange_(XHS_FROM_PLUGIN("team", xhs_team_exchange, why)),
        leave_(XHS_FROM_PLUGIN("team", xhs_team_leave, why)) {
    if (const auto join = XHS_FROM_PLUGIN("team", xhs_team_join, why)) join(&rank, &size);
  }
  ~MpiProcesses() override {
    if (leave_ != nullptr) leave_();
  }
  MpiProcesses(const MpiProcesses&) = delete;
  MpiProcesses& operator=(const MpiProcesses&) = delete;

  std::vector<std::string> exchange(const std::string& own) override {
    std::vector<std::string> all;
    const auto take = [](void* into, const char* bytes, std::size_t count) {
      static_cast<std::vector<std::string>*>(into)->emplace_back(bytes, count);
    };
    exchange_(own.data(), static_cast<int>(own.size()), take, &all);
    return all;
  }

 private:
  decltype(&xhs_team_exchange) exchange_;
  decltype(&xhs_team_leave) leave_;
};

}  // namespace

Launch find_launch() {
  const int size = first_set({"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}, 1);
  if (size <= 1) return {};
  return {first_set({"PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}, 0), size,
          std::max(1, first_set({"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}, 1))};
}

std::unique_ptr<runtime::ProcessGroup> join_team(const Launch& launch, std::string& why) {
  auto team = std::make_unique<MpiProcesses>(why);
  if (why.empty() && team->size != launch.size)
    why = "its MPICH does not know this launcher; use MPICH's `mpiexec`, or `srun --mpi=pmi2`";
  return why.empty() ? std::move(team) : nullptr;
}

}  // namespace xhs::tools
