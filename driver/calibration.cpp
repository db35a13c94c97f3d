#include "driver/calibration.h"

#include <filesystem>

#include "frontend/readers/measurements.h"

namespace xhs::driver {

void Fitter::name_devices(const std::string& device) {
  const std::string given = device.empty() ? "" : catalogue_->accelerator(device, {});
  std::map<std::string, std::string> known;
  const auto name = [&](Measurement& run) {
    if (!given.empty()) {
      run.gpu = given;
      return;
    }
    const auto [entry, added] = known.try_emplace(run.gpu.empty() ? run.at.file->path() : run.gpu);
    if (added)
      entry->second = run.gpu.empty()
                          ? catalogue_->accelerator_in(std::filesystem::path(run.at.file->path()).filename())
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
  std::ranges::for_each(measurements_.library_kernels, name);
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

std::optional<runtime::Fits> Fitter::fit(const FitSettings& settings, const FileProvider& files,
                                         Diagnostics& diagnostics) {
  for (const std::string& path : settings.paths)
    attempt(diagnostics, [&] { frontend::read_measurements(files, path, settings.node_size, measurements_); });
  if (!diagnostics.failed()) catalogue_ = std::make_unique<LibraryCatalogue>(files, settings.declarations, diagnostics);
  if (!diagnostics.failed()) name_devices(settings.device);
  diagnostics.add(measurements_.warnings);
  if (diagnostics.failed()) return std::nullopt;

  runtime::Fits fits;
  runtime::fit_kernels(measurements_.kernels, *catalogue_, settings.jobs, fits);
  runtime::fit_kernel_laws(measurements_.library_kernels, *catalogue_, settings.jobs, fits);
  runtime::fit_collectives(measurements_.collectives, *catalogue_, fits);
  runtime::fit_training(measurements_.training, *catalogue_, fits);
  runtime::fit_serving(measurements_.serving, *catalogue_, fits);
  if (fits.calibrations.empty() && fits.software.empty())
    fail(Code::DataFile, {measurements_.files.front().get()}, "there are no measurements to fit");
  return fits;
}

}  // namespace xhs::driver
