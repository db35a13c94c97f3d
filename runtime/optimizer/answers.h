// What an architect asks of a winner: why it wins, what holds it back, and whether a cheaper design is as good.
#pragma once

#include "runtime/optimizer/candidate_set.h"

namespace xhs::runtime {

/// For each rule that removed points, the design that relaxing it would bring. Designs that were simulated give true
/// figures; a few of the others, the nearest to the winner, are estimated.
std::vector<Relaxation> find_relaxations(const Space& space, BatchEvaluator& evaluator, const Exploration& search,
                                         const std::vector<Barred>& barred);

/// Sets the search's `error` and `cheapest`.
void find_cheapest(const Space& space, Exploration& search);

/// The best feasible design after the winner; null if there is none.
const Outcome* runner_up(const Space& space, const Exploration& search);

/// How much better `to` is on the first goal, as a share of `from`.
double gain(const Space& space, const Outcome& from, const Outcome& to);

/// `nodes = 48, server = dgx_h200`, with each structure in outline.
std::string params_in_words(const Outcome& design);
/// Only the params that differ, with each structure as edits.
std::string changes_in_words(const Space& space, const Point& from, const Point& to);
/// The edits that make a design's structures of the baseline's; where that has none like them, of the defaults.
std::vector<std::string> edits_to_baseline(const Space& space, const Point& design);

}  // namespace xhs::runtime
