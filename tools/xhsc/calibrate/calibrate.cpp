#include "tools/xhsc/calibrate/calibrate.h"

#include <filesystem>

#include "frontend/readers/measurements.h"
#include "ir/support/text.h"
#include "tools/driver/disk.h"
#include "tools/driver/output.h"
#include "tools/xhsc/calibrate/declarations.h"
#include "tools/xhsc/terminal.h"

namespace xhs::tools {
namespace {

namespace fs = std::filesystem;

std::string errors_table(const std::vector<runtime::Score>& scores) {
  Table table;
  table.add({"subject", "measure", "rows", "error", "left out"});
  for (const runtime::Score& score : scores) {
    table.add({score.subject, score.measure, grouped(score.rows),
               score.rows > 0 ? text("{:.1f}%", 100 * score.error) : "-",
               score.rows > 0 ? score.left_out : "too few groups to leave one out"});
  }
  return scores.empty() ? "There are too few groups of measurements to leave one out, so no error is known.\n"
                        : "Mean errors on groups left out of the fit\n" + table.draw();
}

}  // namespace

void Calibrator::name_devices(const Call& call) {
  const std::string given = call.device.empty() ? "" : catalogue_->accelerator(call.device, {});
  std::map<std::string, std::string> known;
  const auto name = [&](Measurement& run) {
    if (!given.empty()) {
      run.gpu = given;
      return;
    }
    const auto [entry, added] = known.try_emplace(run.gpu.empty() ? run.at.file->path() : run.gpu);
    if (added)
      entry->second = run.gpu.empty() ? catalogue_->accelerator_in(fs::path(run.at.file->path()).filename())
                                      : catalogue_->accelerator(run.gpu, run.at);
    if (entry->second.empty())
      fail(Code::DataFile, run.at, "the file does not say which accelerator was measured", "name it with `--device`");
    if (added && run.gpu.empty()) {
      measurements_.warnings.add(
          {Code::DataQuirk, run.at,
           text("the file does not say which accelerator was measured: its name suggests `{}`", entry->second),
           "name it with `--device`"});
    }
    run.gpu = entry->second;
  };
  std::ranges::for_each(measurements_.kernels, name);
  std::ranges::for_each(measurements_.collectives, name);
  for (ServingRun& run : measurements_.serving) {
    name(run);
    run.model = catalogue_->model(run.model.name, run.at);
  }
  for (TrainingRun& run : measurements_.training) {
    name(run);
    if (!run.library_model.empty()) run.model = catalogue_->model(run.library_model, run.at);
  }
}

void Calibrator::run(const Call& call, const FileProvider& files, Diagnostics& diagnostics) {
  std::error_code error;
  const bool to_folder = call.output.ends_with('/') || fs::is_directory(call.output, error);
  std::vector<std::string> inputs = call.calibrate;
  if (!call.file().empty()) inputs.push_back(call.file());
  if (!call.output.empty() && !to_folder) check_output(call.output, inputs);
  for (const std::string& path : inputs) {
    if (!fs::is_fifo(path, error)) read_named(files, path);
  }
  std::vector<std::string> names;
  for (const std::string& path : call.calibrate) {
    attempt(diagnostics, [&] { frontend::read_measurements(files, path, call.node_size, measurements_); });
    names.push_back(fs::path(path).filename());
  }
  if (!diagnostics.failed()) catalogue_.emplace(files, call.file(), diagnostics);
  if (!diagnostics.failed()) name_devices(call);
  diagnostics.add(measurements_.warnings);
  if (diagnostics.failed()) return;

  runtime::Fits fits;
  runtime::fit_kernels(measurements_.kernels, *catalogue_, call.search.jobs, fits);
  runtime::fit_collectives(measurements_.collectives, *catalogue_, fits);
  runtime::fit_training(measurements_.training, *catalogue_, fits);
  runtime::fit_serving(measurements_.serving, *catalogue_, fits);
  if (fits.calibrations.empty() && fits.software.empty())
    fail(Code::DataFile, {measurements_.files.front().get()}, "there are no measurements to fit");

  const std::string calibrations = write_calibrations(fits, *catalogue_, join(names, " "));
  const std::string software = write_software(fits, *catalogue_, join(names, " "));
  summary = errors_table(fits.scores);
  for (std::size_t begin = 0, end = 0; begin < summary.size(); begin = end) {
    end = summary.find('\n', begin) + 1;
    declarations += "// " + summary.substr(begin, end - begin);
  }
  declarations += '\n' + calibrations + (software.empty() ? "" : '\n' + software);
  List errors;
  for (const runtime::Score& score : fits.scores) {
    errors.add(Map{{"subject", score.subject},
                   {"measure", score.measure},
                   {"left_out", score.left_out},
                   {"rows", score.rows},
                   {"error", score.rows > 0 ? Value(score.error) : Value()}});
  }
  record = {{"errors", std::move(errors)}, {"text", declarations}};
  if (call.output.empty()) return;

  if (to_folder) {
    make_folder(call.output);
    for (const auto& [name, content] :
         {std::pair("calibrations.xhs", &calibrations), std::pair("software.xhs", &software)}) {
      check_output(fs::path(call.output) / name, inputs);
      if (!content->empty()) write_file(fs::path(call.output) / name, *content);
    }
  } else {
    write_file(call.output, declarations);
  }
  summary +=
      text("\nWrote {} and {} to {}.\n", counted(count_of(fits.calibrations) + count_of(fits.systems), "calibration"),
           counted(count_of(fits.software), "software profile"), call.output);
}

}  // namespace xhs::tools
