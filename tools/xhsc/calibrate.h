// `--calibrate`: from users' measurements to declarations, with their errors on groups left out of the fit.
#pragma once

#include "driver/calibration.h"
#include "tools/xhsc/call.h"

namespace xhs::tools {

/// It owns the files that its diagnostics point into.
class Calibrator {
 public:
  /// Writes to `-o`, if the call has it. Throws a Failure, or leaves errors in `diagnostics`.
  void run(const Call& call, const FileProvider& files, Diagnostics& diagnostics);

  /// The `.xhs` text, which opens with the errors as comments.
  std::string declarations;
  std::string summary;
  Map record;

 private:
  driver::Fitter fitter_;
};

}  // namespace xhs::tools
