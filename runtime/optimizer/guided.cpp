#include <algorithm>

#include "runtime/optimizer/gap.h"
#include "runtime/optimizer/strategies.h"

namespace xhs::runtime {
namespace {

constexpr Count kFirstEstimates = 48;
constexpr Count kEstimatesEachRound = 24;
constexpr int kOpeningRounds = 4;
constexpr Count kBatch = 4;
constexpr Count kMostRounds = 32;

/// The candidates that would move a front furthest, each counted as part of it for those that follow. A candidate's
/// worth is how much better it is, on its best goal, than the member of the front that comes nearest to beating it.
std::vector<int> most_promising(const Pool& pool, const std::vector<int>& candidates, std::vector<Scores> hopes,
                                std::optional<Reading> Prospect::* reading, Count wanted) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  const std::size_t goals = pool.space().goals.size();
  std::vector<Scores> known;
  for (const int index : pool.having(reading)) {
    if ((pool[index].*reading)->feasible()) known.push_back((pool[index].*reading)->scores);
  }
  std::vector<double> worth(candidates.size(), kEndless);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (hopes[i].empty()) worth[i] = -kEndless;
    for (std::size_t goal = 0; goal < hopes[i].size(); ++goal)
      hopes[i][goal] = pool[candidates[i]].early[goal].value_or(hopes[i][goal]);
  }
  const auto face = [&](const Scores& member) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      double lead = -kEndless;
      for (std::size_t goal = 0; goal < std::min(goals, hopes[i].size()); ++goal)
        lead = std::max(lead, member[goal] - hopes[i][goal]);
      worth[i] = std::min(worth[i], lead);
    }
  };
  for (const std::size_t member : pareto_front(known)) face(known[member]);
  std::vector<int> chosen;
  std::vector<bool> taken(candidates.size());
  while (count_of(chosen) < std::min(wanted, count_of(candidates))) {
    std::size_t best = candidates.size();
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (!taken[i] &&
          (best == candidates.size() || worth[i] > worth[best] || (worth[i] == worth[best] && hopes[i] < hopes[best])))
        best = i;
    }
    taken[best] = true;
    chosen.push_back(candidates[best]);
    if (!hopes[best].empty()) face(Scores(hopes[best]));
  }
  return chosen;
}

/// Estimates the most promising designs: a third among the neighbours of the best, and the rest among all that are
/// known.
void widen(Pool& pool, Surrogate& surrogate, Count count) {
  constexpr Count kElite = 6;
  constexpr Count kOffspring = 192;
  constexpr std::size_t kMostCandidates = 20'000;
  const Count elite_size = kElite * count_of(pool.space().goals);
  std::vector<int> elite = pool.ranked(pool.having(&Prospect::result), &Prospect::result, elite_size / 2);
  std::ranges::copy(pool.ranked(pool.having(&Prospect::estimate), &Prospect::estimate, elite_size - count_of(elite)),
                    std::back_inserter(elite));
  std::vector<int> near;
  for (const int index : elite) std::ranges::copy(pool.neighbours(index, 1), std::back_inserter(near));
  if (!pool.listed()) {
    std::vector<Point> offspring(kOffspring);
    for (Point& child : offspring) {
      const int first = elite[pool.below(elite.size())];
      const int second = elite[pool.below(elite.size())];
      child = pool.breed(first, second, 1 + static_cast<int>(pool.below(3)));
    }
    pool.admit(std::move(offspring));
  }
  std::vector<int> candidates;
  for (int index = pool.size() - 1; index >= 0 && candidates.size() < kMostCandidates; --index) {
    if (!pool[index].estimate) candidates.push_back(index);
  }
  if (candidates.empty()) return;
  const std::vector<Scores> hopes = surrogate.predict(pool, candidates);
  std::ranges::sort(near);
  std::array<std::vector<int>, 2> indices;
  std::array<std::vector<Scores>, 2> scores;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const int side = std::ranges::binary_search(near, candidates[i]) ? 0 : 1;
    indices[side].push_back(candidates[i]);
    scores[side].push_back(hopes[i]);
  }
  std::vector<int> chosen = most_promising(pool, indices[0], scores[0], &Prospect::estimate, count / 3);
  std::ranges::copy(most_promising(pool, indices[1], scores[1], &Prospect::estimate, count - count_of(chosen)),
                    std::back_inserter(chosen));
  pool.estimate(chosen);
}

}  // namespace

void search_guided(Pool& pool, Surrogate& surrogate) {
  pool.estimate(pool.sample(kFirstEstimates));
  if (pool.size() == 0) return;
  // Where the space is too large to list, reaching the best region takes more steps.
  const Count rounds = std::min(kMostRounds, ceil_div(pool.left(), kBatch));
  const Count batch = std::max(kBatch, ceil_div(pool.left(), kMostRounds));
  const Count each = kEstimatesEachRound * batch / kBatch;
  for (Count round = 0; round < (pool.listed() ? 1 : 8) * (kOpeningRounds + std::max<Count>(0, 8 - rounds)); ++round)
    widen(pool, surrogate, each);
  while (pool.open()) {
    std::vector<int> candidates = pool.having(&Prospect::estimate);
    std::erase_if(candidates, [&](int index) { return pool[index].result.has_value(); });
    if (!candidates.empty())
      pool.simulate(most_promising(pool, candidates, hoped_results(pool, candidates), &Prospect::result, batch));
    for (int round = 0; pool.left() > 0 && round < (pool.listed() ? 1 : 3); ++round) widen(pool, surrogate, each);
  }
}

}  // namespace xhs::runtime
