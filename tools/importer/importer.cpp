#include "tools/importer/importer.h"

#include <stdexcept>

#include "frontend/readers/encoding.h"
#include "frontend/syntax/format.h"
#include "ir/support/limits.h"
#include "tools/importer/formats.h"

namespace xhs::tools {
namespace {

importer::Draft draft_from(const SourceFile& file, const std::string& device, importer::Library& library) {
  const bool is_slurm = frontend::is_slurm_topology(file) || file.path().ends_with(".conf");
  const bool is_server = is_slurm && library.part(device, Kind::Node) != nullptr;
  if (!device.empty() && !is_server && library.part(device, Kind::Accelerator) == nullptr) {
    const std::string near = library.suggest(device);
    fail(Code::Usage, {}, text("the library has no accelerator {}`{}`", is_slurm ? "or node " : "", device),
         near.empty() ? "`xhsc --list accelerator` shows them" : near);
  }
  if (is_slurm) return importer::from_slurm(frontend::read_slurm_topology(file), device, library);
  if (frontend::is_gpu_matrix(file)) return importer::from_matrix(frontend::read_gpu_matrix(file), device, library);
  return importer::from_graph(frontend::read_infragraph(file), device, library);
}

}  // namespace

std::string import_machine(const SourceFile& file, const std::string& device, const FileProvider& files,
                           Diagnostics& diagnostics) {
  frontend::refuse_zero_bytes(file, Code::DataFile);
  importer::Library library(files);
  const importer::Draft draft = draft_from(file, device, library);
  const SourceFile written("imported.xhs", draft.write());
  if (count_of(written.content()) > limits::kSpecBytes / 2)
    fail(Code::Limit, {&file, 0, 0}, "the wiring is too irregular for a spec, which would list it link by link");
  Diagnostics of_layout;
  std::optional<std::string> spec = syntax::format(written, of_layout);
  if (!spec) throw std::logic_error(of_layout.all().front().message);

  for (const std::string& caveat : draft.caveats()) diagnostics.add({Code::DataQuirk, {}, caveat});
  if (!draft.assumed().empty())
    diagnostics.add({Code::DataQuirk,
                     {},
                     text("the file does not give {}", join(draft.assumed(), ", ", " or ")),
                     "check the params that are marked ASSUMED"});
  if (const std::optional<std::string> fault = library.first_fault(*spec))
    diagnostics.add({Code::DataQuirk, {}, text("the spec needs an edit before it passes its check: {}", *fault)});
  return std::move(*spec);
}

}  // namespace xhs::tools
