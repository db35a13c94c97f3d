// Graphs that were replayed alone, replayed side by side on the links that they share.
#pragma once

#include <span>

#include "runtime/simulator/engine.h"

namespace xhs::runtime {

struct Contender {
  const Timeline* alone = nullptr;  ///< its graph has its `whole` routes
  int job = 0;                      ///< graphs of one job are not said to slow each other
  bool repeats = false;             ///< it begins again until every other has ended once
};

struct Slowdown {
  double factor = 1;  ///< the mean time of a round over that alone
  std::string links;  ///< the fabric that it lost most time on, if it lost any
  int rival = -1;     ///< the job that loads its fullest link there most
};

/// All begin at once.
std::vector<Slowdown> contend(std::span<const Contender> contenders);

}  // namespace xhs::runtime
