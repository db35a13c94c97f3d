// The points of a Space: every combination of the values of its open params. A domain may depend on other params.
#pragma once

#include <random>

#include "ir/space/evaluator.h"

namespace xhs::runtime {

class PointSpace {
 public:
  /// Throws a Failure if a domain has no value.
  explicit PointSpace(const Space& space);

  /// A point for each combination of the open sweeps, with the params left at their defaults.
  std::vector<Point> scenarios() const;
  /// The points of one scenario.
  double size() const;
  /// The last param varies fastest.
  std::vector<Point> all(const Point& scenario) const;
  Point draw(const Point& scenario, std::mt19937_64& random) const;
  /// The points that differ in one entry of one param, by at most `reach` places; with `most`, so many, the nearest
  /// first.
  std::vector<Point> neighbours(const Point& point, Count reach, bool sweeps_too = false, std::size_t most = 0) const;
  /// The same point with each default that its domain holds named by its place.
  Point located(Point point) const;
  /// Likewise, with any other default drawn.
  Point located(const Point& scenario, std::mt19937_64& random) const;
  /// Each entry from either parent, and then so many of them moved: mostly by a step or two, sometimes anywhere.
  Point breed(const Point& first, const Point& second, int changes, std::mt19937_64& random) const;

 private:
  struct Axis {
    std::size_t param = 0;
    bool sweep = false;

    Count entries = 1;
    Count values = 1;
  };

  void extend(Point& point, std::size_t axis, bool sweeps, std::vector<Point>& into) const;

  const Space& space_;
  std::vector<Axis> axes_;
};

}  // namespace xhs::runtime
