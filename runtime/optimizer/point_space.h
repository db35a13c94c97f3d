// The points of a Space: every combination of the values of its open params. A domain's values may depend on other
// params, but not its shape.
#pragma once

#include <random>

#include "passes/binding/binding.h"

namespace xhs::runtime {

class PointSpace {
 public:
  /// Throws a Failure if a domain has no value.
  explicit PointSpace(const Space& space);

  /// A point for each combination of the open sweeps, with the params left at their defaults.
  std::vector<Point> scenarios() const;
  /// The points of one scenario.
  double size() const;
  /// Whether some param is more than one value of a list.
  bool is_compound() const;
  /// And more than a list of numbers.
  bool is_structural() const;
  /// The last param varies fastest.
  std::vector<Point> all(const Point& scenario) const;
  Point draw(const Point& scenario, std::mt19937_64& random) const;
  /// The points that differ in one entry of one param, by at most `reach` places; with `most`, so many, the nearest
  /// first. It leaves `bag` and `every` as they are.
  std::vector<Point> neighbours(const Point& point, Count reach, bool sweeps_too = false, std::size_t most = 0) const;
  /// The points that one edit of one param leads to.
  std::vector<Point> edits(const Point& point) const;
  /// The same point with each default that its domain holds named by its place.
  Point located(Point point) const;
  /// Likewise, with any other default drawn.
  Point located(const Point& scenario, std::mt19937_64& random) const;
  /// Each entry from either parent, and then so many of them moved: mostly by a step or two, sometimes anywhere.
  Point breed(const Point& first, const Point& second, int changes, std::mt19937_64& random) const;
  /// Of a point's compound params, for a model to learn from.
  std::vector<double> census(const Point& point) const;

 private:
  struct Axis {
    std::size_t param = 0;
    bool sweep = false;
    Domain domain;
    Count values = 0;  ///< of each of its places, where all are places in one list; otherwise 0
  };

  std::vector<Point> combinations(const Point& start, bool sweeps) const;

  const Space& space_;
  passes::Binding at_defaults_;  ///< which the domains' values belong to
  std::vector<Axis> axes_;
};

}  // namespace xhs::runtime
