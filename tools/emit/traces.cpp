// Where exported traces go.
#include <filesystem>

#include "driver/output.h"
#include "ir/support/text.h"
#include "tools/emit/emit.h"

namespace xhs::tools {

std::string export_trace(const NamedRun& run, bool astra_sim, const std::string& output, bool several) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path folder = (several ? fs::path(output) / run.name : fs::path(output) / "").lexically_normal() / "";
  if (astra_sim)
    return text("\nRun {} with:\n  AstraSim_Analytical_Congestion_Unaware {}\n", run.name,
                write_astra_sim(run, folder.parent_path()));
  const bool in_folder = output.ends_with('/') || fs::is_directory(output, error);
  const std::string prefix = in_folder ? (folder / run.name).string()
                             : several ? text("{}.{}", output, run.name)
                                       : output;
  driver::make_folder(fs::path(prefix).parent_path());
  driver::Outputs outputs;
  write_chakra(*run.run->trace.trace, prefix,
               in_folder ? (folder / "comm_groups.json").string() : prefix + ".comm_groups.json", true, outputs);
  outputs.commit();
  return text("\nWrote {} of {} as {}.RANK.et\n", counted(count_of(run.run->trace.trace->ranks), "rank"), run.name,
              prefix);
}

}  // namespace xhs::tools
