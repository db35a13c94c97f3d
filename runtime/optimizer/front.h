// Ordering designs by their goals.
#pragma once

#include "runtime/evaluation/evaluation.h"

namespace xhs::runtime {

/// A design's goals, each signed so that less is better. Under uncertain inputs they are the expected ones.
using Scores = std::vector<double>;
Scores scores(const Space& space, const Outcome& outcome);

/// No worse on any goal and better on one, beyond the language's tolerance.
bool dominates(const Scores& a, const Scores& b);

/// The indices of the points that nothing dominates: best on the first goal first, then on the next, then earliest.
std::vector<std::size_t> pareto_front(const std::vector<Scores>& points);

/// The members of a front, the loneliest first: its ends, then by the residual between their neighbours (Deb et al.,
/// 2002).
std::vector<std::size_t> by_crowding(const std::vector<Scores>& points, std::vector<std::size_t> front);

/// How far a design is from passing: the sum of its errors' excesses, where one without a measure counts as far.
double shortfall(const Outcome& outcome);

}  // namespace xhs::runtime
