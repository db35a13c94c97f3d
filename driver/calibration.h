// From files of measurements to fitted calibrations and software profiles.
#pragma once

#include "driver/library_catalogue.h"

namespace xhs::driver {

struct FitSettings {
  std::vector<std::string> paths;  ///< of the measurements
  std::string declarations;        ///< a file of the user's own parts and models; may be empty
  std::string device;              ///< that was measured; empty to take it from the files
  Count node_size = 0;             ///< for a log that does not list its ranks
  int jobs = 1;
};

/// It owns the files that its diagnostics point into.
class Fitter {
 public:
  /// Throws a Failure, or leaves errors in `diagnostics` and gives nothing.
  std::optional<runtime::Fits> fit(const FitSettings& settings, const FileProvider& files, Diagnostics& diagnostics);
  /// After a fit.
  const LibraryCatalogue& catalogue() const { return *catalogue_; }

 private:
  void name_devices(const std::string& device);

  Measurements measurements_;
  std::unique_ptr<LibraryCatalogue> catalogue_;
};

}  // namespace xhs::driver
