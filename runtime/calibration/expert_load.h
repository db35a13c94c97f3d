// What the busiest rank has to do in a measured run of experts.
#pragma once

#include "ir/data/measurements.h"

namespace xhs::runtime {

struct ExpertLoad {
  double rows = 0;
  double visited = 0;
};

/// On average over seeded draws of the routing that the run describes.
ExpertLoad busiest_load(const ExpertShape& shape);

}  // namespace xhs::runtime
