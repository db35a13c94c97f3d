// The legal points of one scenario that a search knows of, with what it has learnt about each. Every strategy works
// through it, and it keeps the tally of what the rules removed.
#pragma once

#include <map>
#include <random>

#include "runtime/optimizer/explore.h"
#include "runtime/optimizer/front.h"
#include "runtime/optimizer/point_space.h"

namespace xhs::runtime {

/// Thrown once the search is told to stop.
struct Stopped : std::exception {};

/// What an estimate or a simulation said.
struct Observation {
  Scores scores;  ///< as logarithms; empty if it failed before it had goals
  double shortfall = 0;

  bool feasible() const { return shortfall == 0; }
};

struct DesignCandidate {
  Point point;
  std::vector<double> features;              ///< its params and totals, for models to learn from
  std::vector<std::optional<double>> early;  ///< the scores that need no simulation
  std::vector<HardwareNode> graph;
  std::optional<Observation> estimate;
  std::optional<Observation> result;
  std::size_t outcome = 0;  ///< with a `result`: its place in Exploration::points
};

/// A point that one rule alone removed before any simulation.
struct Barred {
  Point point;
  std::string rule;
  double excess = 0;
};

class CandidateSet {
 public:
  /// A small space is listed whole. `budget` counts simulations.
  CandidateSet(const Space& space, const PointSpace& point_space, BatchEvaluator& evaluator, Point scenario,
               Count budget, std::mt19937_64& random, Exploration& result);
  void list();

  const Space& space() const { return space_; }
  const PointSpace& point_space() const { return point_space_; }
  const Exploration& exploration() const { return result_; }
  bool listed() const { return listed_; }
  int size() const { return static_cast<int>(candidates_.size()); }
  const DesignCandidate& operator[](int index) const { return candidates_[index]; }
  const std::vector<Barred>& barred() const { return barred_; }
  Count left() const { return budget_; }
  void limit(Count budget) { budget_ = std::min(budget_, budget); }
  /// Whether there is a budget, and a known point to spend it on.
  bool open() const { return budget_ > 0 && simulated_ < size(); }
  std::mt19937_64& random() { return random_; }
  std::size_t below(std::size_t count) { return random_() % count; }

  /// The legal ones among the points, each once. Those that are new are checked.
  std::vector<int> admit(std::vector<Point> points);
  bool has_checked(const Point& point) const { return checked_.contains(point.places); }
  /// The defaults, as far as the domains hold them.
  Point start() { return point_space_.located(scenario_, random_); }
  Point draw() { return point_space_.draw(scenario_, random_); }
  /// Up to so many at random. Where draws are nearly all illegal, it walks to legal points and among them.
  std::vector<int> sample(Count count);
  std::vector<int> neighbours(int index, Count reach) {
    return admit(point_space_.neighbours(candidates_[index].point, reach));
  }
  /// Each entry from either parent, and then so many of them changed.
  Point breed(int first, int second, int changes) {
    return point_space_.breed(candidates_[first].point, candidates_[second].point, changes, random_);
  }

  // Each skips what is known already.
  void estimate(std::vector<int> indices);
  /// Within the budget.
  void simulate(std::vector<int> indices);
  /// Whether no goal needs a simulation, and the designs are large enough for sparing some to matter.
  bool can_be_ordered() const;
  /// All, the best on the goals first, but for those that a feasible one dominates.
  void simulate_in_order(std::size_t at_once);
  std::vector<int> having(std::optional<Observation> DesignCandidate::* observation) const;
  /// Feasible ones first, front by front, then the others by how near they come.
  std::vector<int> ranked(std::vector<int> indices, std::optional<Observation> DesignCandidate::* observation,
                          Count wanted) const;

 private:
  /// Gives each point's shortfall.
  std::vector<double> check(const std::vector<Point>& points);
  void remove(const Outcome& outcome, bool simulated);
  Observation read(const Outcome& outcome) const;
  void record(int index, Outcome outcome);
  void descend();

  const Space& space_;
  const PointSpace& point_space_;
  BatchEvaluator& evaluator_;
  Point scenario_;
  Count budget_;
  std::mt19937_64& random_;
  Exploration& result_;
  bool listed_ = false;
  Count simulated_ = 0;
  Count accelerators_ = 0;  ///< of all candidates
  std::vector<DesignCandidate> candidates_;
  std::vector<Barred> barred_;
  struct Checked {
    int index = -1;
    double shortfall = 0;
  };
  std::map<std::vector<std::vector<Count>>, Checked> checked_;
  std::unordered_map<Hash, int> by_identity_;
};

/// The name by which a search counts the points that a diagnostic removes.
std::string rule_of(const Diagnostic& fault);

}  // namespace xhs::runtime
