// The outer loop: which machine is best. The same space, settings and seed give the same result on any number of
// threads.
#pragma once

#include "runtime/evaluation/evaluation.h"
#include "runtime/optimizer/batch_evaluator.h"

namespace xhs::runtime {

class CandidateSet;

/// strategies.h describes them.
enum class Strategy { Automatic, Exhaustive, Guided, Learned, Random, Estimated, Anneal, Evolve };
inline constexpr std::string_view kStrategyNames[] = {"auto",   "exhaustive", "guided", "learned",
                                                      "random", "estimated",  "anneal", "nsga2"};

struct SearchSettings : BatchSettings {
  Strategy strategy = Strategy::Automatic;
  std::optional<Count> budget;  ///< simulated designs
  std::uint64_t seed = 1;
  /// Stands in for the strategy, as a rival in a benchmark does.
  std::function<void(CandidateSet&)> search;
};

/// What giving way on one rule would bring.
struct Relaxation {
  std::string rule;
  double excess = 0;  ///< how far past the rule the design lies, as a share of the limit
  double gain = 0;    ///< on the first goal, as a share; 0 if no design past the rule was seen to be better
  Map params;
  Point point;
  bool estimated = false;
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
  Count illegal = 0;     ///< among the points that were checked
  Count duplicates = 0;  ///< legal points that are the same design as one before
  Count estimated = 0;
  Strategy strategy = Strategy::Exhaustive;
  bool proven = true;  ///< every legal point was simulated
  std::vector<Removal> removed;
  std::vector<Outcome> points;
  std::vector<Scenario> scenarios;
  std::size_t default_scenario = 0;
  std::optional<Outcome> nearest_miss;
  Diagnostics diagnostics;
  // Of the default scenario's winner.
  std::vector<Relaxation> relaxations;
  double error = 0;                     ///< the largest of its calibrations'
  std::optional<std::size_t> cheapest;  ///< among the points within that of it

  /// Of the default scenario; null if there is none.
  const Outcome* winner() const;
};

/// Throws a Failure for a fault of the spec that no choice of params mends.
Exploration explore(const Space& space, RunCache& runs, const SearchSettings& settings);

/// Adds the faults of the design at its defaults. If one of so many near changes of a param makes it legal, they say
/// so.
void add_with_advice(const Space& space, const Outcome& outcome, RunCache& runs, std::size_t tries, Diagnostics& into);

}  // namespace xhs::runtime
