#include <algorithm>
#include <numeric>

#include "runtime/optimizer/strategies.h"

namespace xhs::runtime {
namespace {

/// Up to `wanted` legal points that are not yet simulated, from `make`; random ones if it gives too few.
std::vector<int> untried(Pool& pool, Count wanted, const std::function<Point()>& make) {
  constexpr int kTries = 12;
  std::vector<int> found;
  for (int attempt = 0; attempt <= kTries && count_of(found) < wanted; ++attempt) {
    std::vector<Point> points(attempt < kTries ? 2 * wanted : 0);
    std::ranges::generate(points, make);
    for (const int index :
         attempt < kTries ? pool.admit(std::move(points)) : pool.sample(pool.listed() ? pool.size() : 4 * wanted)) {
      if (count_of(found) < wanted && !pool[index].result && std::ranges::count(found, index) == 0)
        found.push_back(index);
    }
  }
  return found;
}

}  // namespace

void search_at_random(Pool& pool) { pool.simulate(pool.sample(pool.left())); }

void search_by_estimate(Pool& pool) {
  constexpr Count kSample = 2000;
  pool.estimate(pool.sample(pool.listed() ? pool.size() : kSample));
  pool.simulate(pool.ranked(pool.having(&Prospect::estimate), &Prospect::estimate, pool.left()));
}

/// With several goals, each step weighs them afresh.
void search_by_annealing(Pool& pool) {
  constexpr double kHottest = 0.2;
  const double budget = real(pool.left());
  const std::vector<int> start = pool.sample(1);
  pool.simulate(start);
  const auto chance = [&] { return (static_cast<double>(pool.below(1 << 30)) + 1) / (1 << 30); };
  for (int current = start.empty() ? 0 : start[0]; pool.open();) {
    const std::vector<int> next =
        untried(pool, 1, [&] { return pool.breed(current, current, 1 + static_cast<int>(pool.below(2))); });
    if (next.empty()) return;
    pool.simulate(next);
    const Reading& here = *pool[current].result;
    const Reading& there = *pool[next[0]].result;
    double loss = there.shortfall - here.shortfall + (there.feasible() ? 0 : 1) - (here.feasible() ? 0 : 1);
    for (std::size_t goal = 0; here.feasible() && there.feasible() && goal < here.scores.size(); ++goal)
      loss += (there.scores[goal] - here.scores[goal]) * (here.scores.size() > 1 ? chance() : 1);
    if (loss <= -kHottest * std::pow(0.02, 1 - real(pool.left()) / budget) * std::log(chance())) current = next[0];
  }
}

void search_by_evolution(Pool& pool) {
  const Count size = std::clamp<Count>(pool.left() / 4, 4, 64);
  for (std::vector<int> children = pool.sample(size); !children.empty() && pool.open();) {
    pool.simulate(children);
    const std::vector<int> parents = pool.ranked(pool.having(&Prospect::result), &Prospect::result, size);
    const auto tournament = [&] {
      const std::size_t first = pool.below(parents.size());
      return parents[std::min(first, pool.below(parents.size()))];
    };
    if (pool.left() == 0) return;
    children = untried(pool, size, [&] {
      const int first = tournament();
      return pool.breed(first, tournament(), 1);
    });
  }
}

}  // namespace xhs::runtime
