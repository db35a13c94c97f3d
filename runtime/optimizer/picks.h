// The values of a domain, as a search reaches them: all of them, at random, or by edits.
#pragma once

#include <random>

#include "ir/space/domain.h"

namespace xhs::runtime {

/// The last entry varies fastest. The caller makes sure that there are few enough.
std::vector<Pick> all_picks(const Domain& domain);

/// A bag's sizes are equally likely, and its items often alike, as those of real machines are.
Pick draw_pick(const Domain& domain, std::mt19937_64& random);

/// What one edit can make of a pick, each once. An edit changes a value or an argument; adds, removes or replaces an
/// item; or moves one between bags. It applies to one of several equal items, to half of them, or to all.
std::vector<Pick> edits_of(const Domain& domain, const Pick& pick);

/// How often it takes each value and how many items its bags hold, for a model to learn from. The count of these
/// depends only on the domain.
std::vector<double> census_of(const Domain& domain, const Pick& pick);

}  // namespace xhs::runtime
