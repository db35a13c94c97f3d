// Logs of nccl-tests. Each input begins like one, so that it is not tried as a table.
#include "frontend/readers/measurements.h"
#include "fuzz/target.h"

void xhs::fuzz::try_input(const std::string& input) {
  Measurements measurements;
  Diagnostics refusals;  // they point into the measurements
  attempt(refusals, [&] {
    frontend::read_measurements(Files({{"data.log", "# nThread 1 nGpus 1\n" + input}}), "data.log",
                                input.size() % 2 == 0 ? 8 : 0, measurements);
  });
}
