// The rows of calibrations and software profiles, and the generic ones that their defaults make.
#pragma once

#include "ir/design/calibration.h"
#include "ir/design/software.h"
#include "ir/space/record.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<Calibration> /*tag*/);
const Fields& fields_of(Of<Software> /*tag*/);

const Calibration& generic_calibration();
const Software& generic_software();
/// The generic framework for a device with `calibration = none`: it can do the same, at no overhead.
Software ideal_software();

/// Throws `range` for a table of residuals that does not fit its grid.
Calibration bind_calibration(Object& declaration);

}  // namespace xhs::inline ir
