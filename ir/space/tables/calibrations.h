// The rows of calibrations and software profiles.
#pragma once

#include "ir/design/calibration.h"
#include "ir/design/software.h"
#include "ir/space/record.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<Calibration> /*tag*/);
const Fields& fields_of(Of<Software> /*tag*/);

/// A processor's `calibration`. Throws `range` for a table of residuals that does not fit its grid.
struct MeasuredCalibration : Codec<Calibration> {
  static Type type() { return Type::object(only(Kind::Calibration)); }
  static Calibration read(const Value& value, const FieldSource& source);
};

}  // namespace xhs::inline ir
