#include "driver/launch.h"

#include <llvm/ADT/StringRef.h>

#include <cstdlib>
#include <filesystem>

#include "driver/identity.h"
#include "plugins/api.h"
#include "runtime/support/plugin.h"

namespace xhs::driver {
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
        split_(XHS_FROM_PLUGIN("team", xhs_team_split, why)),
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

  void keep_those_with(const std::string& own) {
    const std::vector<std::string> all = exchange(own);
    split_(static_cast<int>(std::ranges::find(all, own) - all.begin()), &rank, &size);
  }

 private:
  decltype(&xhs_team_exchange) exchange_;
  decltype(&xhs_team_split) split_;
  decltype(&xhs_team_leave) leave_;
};

}  // namespace

Launch find_launch() {
  const int size = first_set({"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}, 1);
  if (size <= 1) return {};
  return {first_set({"PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}, 0), size,
          std::max(1, first_set({"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"}, 1))};
}

SearchTeam::SearchTeam(const Launch& launch, const std::string& question, Diagnostics& diagnostics) {
  if (launch.size == 1) return;
  std::string why;
  auto launched = std::make_unique<MpiProcesses>(why);
  if (why.empty() && launched->size != launch.size)
    why = "its MPICH does not know this launcher; use MPICH's `mpiexec`, or `srun --mpi=pmi2`";
  if (why.empty()) {
    std::error_code error;
    launched->keep_those_with(std::filesystem::current_path(error).string() + '\n' + question);
    processes_ = std::move(launched);
    return;
  }
  diagnostics.add({Code::NoPlugin,
                   {},
                   text("each of the {} processes searches alone, since MPI cannot be used: {}", launch.size, why)});
}

bool SearchTeam::all_ready(const Space* space, Diagnostics& diagnostics) {
  const bool ready = space != nullptr;
  if (std::exchange(asked_, true) || processes_ == nullptr) return ready;
  Hash spec = 0;
  for (std::size_t i = 0; ready && i < space->files.size(); ++i) spec = mix_text(spec, space->files[i]->content());
  const std::string own = ready ? text("{} {}", kIdentity.model, spec) : "";
  const std::vector<std::string> all = processes_->exchange(own);
  const auto odd = std::ranges::find_if(all, [&](const std::string& other) { return other != own; });
  if (ready && odd != all.end()) {
    diagnostics.add({Code::Usage,
                     {},
                     text("rank {} {}", odd - all.begin(),
                          odd->empty() ? "cannot read the spec or open the store" : "has another spec or another xhsc"),
                     "put them on a file system that all ranks share"});
  }
  return ready && odd == all.end();
}

}  // namespace xhs::driver
