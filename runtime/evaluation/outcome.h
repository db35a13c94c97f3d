// What is known of a design. It holds no instance, so it outlives its Evaluation and may cross threads.
#pragma once

#include "ir/results/results.h"
#include "ir/results/totals.h"
#include "ir/space/evaluator.h"

namespace xhs::runtime {

struct WorkloadOutcome {
  std::string name;
  std::shared_ptr<const AnyResults> results;
  std::optional<double> speedup;
  std::optional<std::string> no_speedup;  ///< why there is none
};

inline constexpr int kNodeFigures = 16;

/// A template or a fabric, as a surrogate model sees it.
struct HardwareNode {
  std::string name;
  std::vector<double> figures;
  std::vector<Count> holds;  ///< the nodes directly inside it
};

/// How a design fares among its rivals, over the uncertain inputs and the models' errors.
struct Odds {
  double chance_best = 0;  ///< on the first goal, among the designs that are then feasible
  double chance_feasible = 0;
  double chance_beaten = 0;  ///< by the winner
  Number regret;             ///< how far it lies behind the best on the first goal, on average
  std::vector<Interval> goal_intervals;
};

struct Outcome {
  Point point;
  bool legal = false;
  Diagnostics diagnostics;
  Map params;
  Map outlines;                        ///< of the params that are structures
  std::optional<SystemTotals> system;  ///< nothing if it could not be built
  std::vector<WorkloadOutcome> workloads;
  Map reports;
  std::vector<Value> goals;                 ///< empty unless all are known
  std::vector<const Statement*> unchecked;  ///< requirements that wait for results
  std::vector<Value> early_goals;           ///< of a legal design: each goal if it needs no results, or else `none`
  // Of a search's points.
  std::vector<Value> expected_goals;  ///< over the uncertain inputs; empty without any
  std::optional<Odds> odds;
  // If they were asked for.
  std::vector<HardwareNode> graph;
  std::optional<Hash> identity;  ///< equal for designs that have the same results, goals and reports

  bool feasible() const { return legal && !diagnostics.failed(); }
  /// Null if there is none.
  const Diagnostic* first_error() const {
    const auto found = std::ranges::find_if(diagnostics.all(), &Diagnostic::error);
    return found == diagnostics.all().end() ? nullptr : &*found;
  }
  /// Null if it has not been run.
  const AnyResults* results_of(std::string_view workload) const {
    const auto found = std::ranges::find(workloads, workload, &WorkloadOutcome::name);
    return found == workloads.end() ? nullptr : found->results.get();
  }
  /// A param as a table's cell shows it.
  std::string brief(const Value& param) const {
    const Value* outline = outlines.find(param);
    return show(outline != nullptr ? *outline : *params.find(param));
  }
  /// Nothing unless all of it is known.
  std::optional<Money> cost() const { return system ? system->cost.whole() : std::nullopt; }
  std::optional<Power> power() const { return system ? system->power.whole() : std::nullopt; }
};

}  // namespace xhs::runtime
