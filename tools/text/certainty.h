// How sure a search's winner is, in words.
#pragma once

#include "runtime/optimizer/explore.h"

namespace xhs::tools {

/// Of the default scenario; null if it has no winner, or the search was stopped.
const runtime::Certainty* certainty_of(const runtime::Exploration& search);

/// Sentences on the confidence, a tie, the break-evens and what would settle the most.
std::vector<std::string> certainty_in_words(const Space& space, const runtime::Exploration& search);
/// The designs that are likeliest to be best, as a table; empty if the winner has no rival.
std::string odds_table(const Space& space, const runtime::Exploration& search);

/// `62%`. It is never rounded to a certainty that it is not.
std::string show_chance(double chance);
/// A figure to the digits that its interval leaves known.
std::string show_estimate(std::string_view key, const Value& value, Interval interval);
/// `8.6 s to 11 s`
std::string show_interval(std::string_view key, Dimension dimension, Interval interval);

}  // namespace xhs::tools
