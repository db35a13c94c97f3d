// Chooses which points of a scenario are worth a simulation, and keeps the tally of those that a rule removed.
#pragma once

#include <set>

#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/grid.h"

namespace xhs::runtime {

class Candidates {
 public:
  Candidates(const Space& space, const Grid& grid, RunCache& runs, const SearchSettings& settings, Exploration& result);

  std::vector<Point> choose(const Point& scenario, Strategy strategy, Count budget);
  std::vector<Outcome> simulate(const std::vector<Point>& points, RunCache& runs, std::string_view phase);
  /// Counts a point that failed. Throws if the fault is the spec's rather than the design's.
  void remove(const Outcome& outcome, bool simulated);

 private:
  std::vector<Point> legal_among(std::vector<Point> points);
  std::vector<Point> draw_legal(const Point& scenario, Count wanted);
  std::vector<Point> best_estimated(std::vector<Point> pool, const std::vector<Point>* listed, Count budget);

  const Space& space_;
  const Grid& grid_;
  RunCache& runs_;
  const SearchSettings& settings_;
  Exploration& result_;
  std::mt19937_64 random_;
  std::set<std::vector<std::vector<Count>>> checked_;
};

}  // namespace xhs::runtime
