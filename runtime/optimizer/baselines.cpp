#include <algorithm>
#include <numeric>

#include "runtime/optimizer/strategies.h"

namespace xhs::runtime {
namespace {

/// Up to `wanted` legal points that are not yet simulated, from `make`; random ones if it gives too few.
std::vector<int> untried(CandidateSet& set, Count wanted, const std::function<Point()>& make) {
  constexpr int kTries = 12;
  std::vector<int> found;
  for (int attempt = 0; attempt <= kTries && count_of(found) < wanted; ++attempt) {
    std::vector<Point> points(attempt < kTries ? 2 * wanted : 0);
    std::ranges::generate(points, make);
    for (const int index :
         attempt < kTries ? set.admit(std::move(points)) : set.sample(set.listed() ? set.size() : 4 * wanted)) {
      if (count_of(found) < wanted && !set[index].result && std::ranges::count(found, index) == 0)
        found.push_back(index);
    }
  }
  return found;
}

}  // namespace

void search_at_random(CandidateSet& set) { set.simulate(set.sample(set.left())); }

void search_by_estimate(CandidateSet& set) {
  constexpr Count kSample = 2000;
  set.estimate(set.sample(set.listed() ? set.size() : kSample));
  set.simulate(set.ranked(set.having(&DesignCandidate::estimate), &DesignCandidate::estimate, set.left()));
}

/// With several goals, each step weighs them afresh.
void search_by_annealing(CandidateSet& set) {
  constexpr double kHottest = 0.2;
  const double budget = real(set.left());
  const std::vector<int> start = set.sample(1);
  set.simulate(start);
  const auto chance = [&] { return (static_cast<double>(set.below(1 << 30)) + 1) / (1 << 30); };
  for (int current = start.empty() ? 0 : start[0]; set.open();) {
    const std::vector<int> next =
        untried(set, 1, [&] { return set.breed(current, current, 1 + static_cast<int>(set.below(2))); });
    if (next.empty()) return;
    set.simulate(next);
    const Observation& here = *set[current].result;
    const Observation& there = *set[next[0]].result;
    double loss = there.shortfall - here.shortfall + (there.feasible() ? 0 : 1) - (here.feasible() ? 0 : 1);
    for (std::size_t goal = 0; here.feasible() && there.feasible() && goal < here.scores.size(); ++goal)
      loss += (there.scores[goal] - here.scores[goal]) * (here.scores.size() > 1 ? chance() : 1);
    if (loss <= -kHottest * std::pow(0.02, 1 - real(set.left()) / budget) * std::log(chance())) current = next[0];
  }
}

void search_by_evolution(CandidateSet& set) {
  const Count size = std::clamp<Count>(set.left() / 4, 4, 64);
  for (std::vector<int> children = set.sample(size); !children.empty() && set.open();) {
    set.simulate(children);
    const std::vector<int> parents = set.ranked(set.having(&DesignCandidate::result), &DesignCandidate::result, size);
    const auto tournament = [&] {
      const std::size_t first = set.below(parents.size());
      return parents[std::min(first, set.below(parents.size()))];
    };
    if (set.left() == 0) return;
    children = untried(set, size, [&] {
      const int first = tournament();
      return set.breed(first, tournament(), 1);
    });
  }
}

}  // namespace xhs::runtime
