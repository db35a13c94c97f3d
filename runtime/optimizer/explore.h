// The outer loop: which machine is best. The same space, settings and seed give the same result on any number of
// threads.
#pragma once

#include "runtime/evaluation.h"

namespace xhs::runtime {

enum class Strategy {
  Automatic,
  Exhaustive,
  Guided,  ///< simulates the designs that the estimator ranks best
  Random,
};
inline constexpr std::string_view kStrategyNames[] = {"auto", "exhaustive", "guided", "random"};

struct SearchSettings {
  Strategy strategy = Strategy::Automatic;
  std::optional<Count> budget;  ///< simulated designs
  std::uint64_t seed = 1;
  int jobs = 1;
  /// Called from any thread, one call at a time.
  std::function<void(std::string_view phase, Count done, Count all)> progress;
};

/// The points that one rule removed. A point that breaks several counts for the first.
struct Removal {
  Diagnostic example;
  Count count = 0;
  bool simulated = false;  ///< it took results to tell
};

struct Scenario {
  Map sweeps;
  std::vector<std::size_t> points;  ///< in Exploration::points
  std::vector<std::size_t> front;   ///< the winner first; empty without goals
  bool feasible = false;
};

struct Exploration {
  double space = 0;
  Count illegal = 0;  ///< among the points that were checked
  Strategy strategy = Strategy::Exhaustive;
  bool proven = true;  ///< every legal point was simulated
  std::vector<Removal> removed;
  std::vector<Outcome> points;
  std::vector<Scenario> scenarios;
  std::size_t default_scenario = 0;
  std::optional<Outcome> nearest_miss;
  Diagnostics diagnostics;

  /// Of the default scenario; null if there is none.
  const Outcome* winner() const;
};

/// Throws a Failure for a fault of the spec that no choice of params mends.
Exploration explore(const Space& space, RunCache& runs, const SearchSettings& settings);

/// The change of one param from its default that makes an illegal design legal, if a near one does: `nodes = 48`.
std::optional<std::string> nearest_legal_change(const Space& space, RunCache& runs);

}  // namespace xhs::runtime
