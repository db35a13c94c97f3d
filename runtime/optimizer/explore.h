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
  bool keeps_losers = false;  ///< designs that cannot win are simulated too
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

/// The value of an uncertain input, nearest to its likeliest, at which another design wins.
struct BreakEven {
  std::string input;
  Value likeliest;
  Value value;
  std::optional<std::size_t> point;  ///< that design, in Exploration::points; nothing if the winner holds throughout
};

/// What knowing one thing would do for the decision.
struct Settlement {
  std::string unknown;  ///< an input's name, or what a measurement would be of
  bool is_input = false;
  double confidence = 0;  ///< in the design that is then likeliest to be best, on average
};

/// How sure a scenario's winner is.
struct Certainty {
  double confidence = 0;
  Count inputs = 0;  ///< that are uncertain
  bool has_errors = false;
  double interpolation_error = 0;       ///< the largest that was seen in a first goal, as a share
  std::vector<std::size_t> ties;        ///< the feasible points that it does not beat four times in five
  std::optional<std::size_t> cheapest;  ///< of those and itself, if their prices are known
  std::vector<BreakEven> break_evens;
  std::vector<Settlement> settlements;  ///< the most telling first
};

struct Scenario {
  Map sweeps;
  std::vector<std::size_t> points;  ///< in Exploration::points
  std::vector<std::size_t> front;   ///< the winner first; empty without goals
  bool feasible = false;
  std::optional<Certainty> certainty;
};

struct Exploration {
  double space = 0;
  Count illegal = 0;     ///< among the points that were checked
  Count duplicates = 0;  ///< legal points that are the same design as one before
  Count estimated = 0;
  Count outranked = 0;  ///< legal points that were not simulated, since a feasible one beats them on every goal
  Strategy strategy = Strategy::Exhaustive;
  bool proven = true;  ///< every legal point that could win was simulated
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
