// One run of one of nccl-tests' programs, as its text or its JSON gives it, and the measurements that follow from it.
#pragma once

#include "ir/data/measurements.h"

namespace xhs::frontend::nccl {

struct Result {
  Location at;
  Bytes size;
  Time time;
  double algorithm_bandwidth = 0;  ///< as printed, in GB/s
  double bus_bandwidth = 0;
  double rounding = 0;  ///< the most by which printing has moved either
  bool reduces = false;
  bool rooted = false;
};

struct Rank {
  Count group = 0;  ///< with NCCL_TESTS_SPLIT, groups of ranks run side by side, and each row is of one group
  std::string host;
  std::string device;  ///< its number and its place on the bus, as far as the log has them
  std::string gpu;
};

struct Section {
  std::string title;
  std::vector<Rank> ranks;
  bool host_times = false;  ///< with `-C 1`, the times are those of the launches
  std::vector<Result> results;
};

/// Throws `data-file` if its time and its bandwidth disagree, or if the run gave `wrong` values.
void check_result(const Result& result, bool host_time, double wrong);

void add_section(Section section, Count node_size, Measurements& into);

}  // namespace xhs::frontend::nccl
