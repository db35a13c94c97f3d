// Tables of measurements.
#include "frontend/readers/measurements.h"
#include "fuzz/target.h"

void xhs::fuzz::try_input(const std::string& input) {
  Measurements measurements;
  Diagnostics refusals;  // they point into the measurements
  attempt(refusals, [&] { frontend::read_measurements(Files({{"data.csv", input}}), "data.csv", 8, measurements); });
}
