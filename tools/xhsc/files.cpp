#include "tools/xhsc/files.h"

#include <algorithm>
#include <filesystem>

#include "driver/disk.h"
#include "driver/output.h"
#include "frontend/readers/data_file.h"
#include "frontend/syntax/format.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"
#include "tools/importer/importer.h"

namespace xhs::tools {
namespace {

constexpr std::string_view kStarter = R"(// A first design. Run each of these on this file:
//   xhsc FILE              checks it, and prints its power and cost
//   xhsc FILE --simulate   maps and simulates its workload
//   xhsc FILE --explore    searches the params for the best machine

// `xhsc --list` shows every part, pod and model of the library.
from std.models import llama3_70b
from std.nvidia import dgx_b200, dgx_h100, dgx_h200, superpod

// A param has a default, and a domain that --explore searches.
param server = dgx_h100 in [dgx_h100, dgx_h200, dgx_b200]
param nodes = 16 in 8..32 step 8

// The machine. You can also declare nodes, racks and fabrics of your own: see `xhsc --explain rack`.
system = superpod(server, nodes)

// What it must run. `xhsc --explain training` lists the fields, and so does `xhsc --explain serving`.
workload pretrain: training { model = llama3_70b; sequence = 8192; global_batch = 768 }

// Numbers have units, and the compiler checks them.
require system.power <= 300 kW, "the hall's feed"

// Several goals give a Pareto front. Its winner is the best on the first.
minimize pretrain.step_time
minimize system.cost
)";

}  // namespace

std::string format_files(const Call& call, const FileProvider& files, std::deque<SourceFile>& sources,
                         Diagnostics& diagnostics) {
  std::string said;
  for (const std::string& path : call.files) {
    attempt(diagnostics, [&] {
      std::string content = driver::read_named(files, path);
      if (count_of(content) > limits::kSpecBytes)
        fail(Code::Limit, {}, text("`{}` is larger than a spec may be", path));
      const SourceFile& source = sources.emplace_back(path, std::move(content));
      const std::optional<std::string> laid_out = syntax::format(source, diagnostics);
      if (!laid_out || *laid_out == source.content()) return;
      if (call.check) {
        const auto first = static_cast<std::uint32_t>(std::ranges::mismatch(source.content(), *laid_out).in1 -
                                                      source.content().begin());
        fail(Code::Unformatted, {&source, first, first}, "this file is not in the standard layout",
             "run `xhsc --format` on it");
      }
      driver::write_file(path, *laid_out);
      said += text("Formatted {}\n", path);
    });
  }
  return said;
}

std::string import_file(const Call& call, const FileProvider& files, std::deque<SourceFile>& sources,
                        Diagnostics& diagnostics) {
  // An imported spec is there to be edited, and a second import would undo that.
  if (std::error_code error;
      std::filesystem::is_regular_file(call.output, error) && !std::filesystem::is_empty(call.output, error))
    fail(Code::Usage, {}, text("`{}` exists already", call.output), "name another file, or remove that one");
  const std::string& path = call.import_from;
  const driver::Overlay named({{path, driver::read_named(files, path)}});
  const SourceFile& source = sources.emplace_back(path, frontend::read_text(named, path, {}));
  std::string spec = import_machine(source, call.device, files, diagnostics);
  if (!call.output.empty()) driver::write_file(call.output, spec);
  return spec;
}

std::string write_starter(const std::string& path) {
  if (std::error_code error; std::filesystem::exists(std::filesystem::symlink_status(path, error)))
    fail(Code::Usage, {}, text("`{}` exists already", path), "name another file: `xhsc --init NAME.xhs`");
  driver::write_file(path, kStarter);
  return text("Wrote {0}. Next, run `xhsc {0} --explore`.\n", path);
}

}  // namespace xhs::tools
