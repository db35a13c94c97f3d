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

/// `nodes = 48, server = dgx_h200`; with `other`, only the params that differ from it.
std::string params_in_words(const Map& params, const Map* other = nullptr);

}  // namespace xhs::runtime
