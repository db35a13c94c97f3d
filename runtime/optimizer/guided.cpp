#include <algorithm>

#include "runtime/optimizer/acquisition.h"
#include "runtime/optimizer/strategies.h"

namespace xhs::runtime {
namespace {

constexpr Count kFirstEstimates = 48;
constexpr Count kEstimatesEachRound = 24;
constexpr int kOpeningRounds = 4;
constexpr Count kBatch = 4;
constexpr Count kMostRounds = 32;

/// Estimates the most promising designs: a third among the neighbours of the best, and the rest among all that are
/// known.
void widen(CandidateSet& set, Surrogate& surrogate, Count count) {
  constexpr Count kElite = 6;
  constexpr Count kOffspring = 192;
  constexpr std::size_t kMostCandidates = 20'000;
  const Count elite_size = kElite * count_of(set.space().goals);
  std::vector<int> elite = set.ranked(set.having(&DesignCandidate::result), &DesignCandidate::result, elite_size / 2);
  std::ranges::copy(
      set.ranked(set.having(&DesignCandidate::estimate), &DesignCandidate::estimate, elite_size - count_of(elite)),
      std::back_inserter(elite));
  std::vector<int> near;
  for (const int index : elite) std::ranges::copy(set.neighbours(index, 1), std::back_inserter(near));
  if (!set.listed()) {
    std::vector<Point> offspring(kOffspring);
    for (Point& child : offspring) {
      const int first = elite[set.below(elite.size())];
      const int second = elite[set.below(elite.size())];
      child = set.breed(first, second, 1 + static_cast<int>(set.below(3)));
    }
    set.admit(std::move(offspring));
  }
  std::vector<int> candidates;
  for (int index = set.size() - 1; index >= 0 && candidates.size() < kMostCandidates; --index) {
    if (!set[index].estimate) candidates.push_back(index);
  }
  if (candidates.empty()) return;
  const std::vector<Scores> acquisition = surrogate.predict(set, candidates);
  std::ranges::sort(near);
  std::array<std::vector<int>, 2> indices;
  std::array<std::vector<Scores>, 2> scores;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const int side = std::ranges::binary_search(near, candidates[i]) ? 0 : 1;
    indices[side].push_back(candidates[i]);
    scores[side].push_back(acquisition[i]);
  }
  std::vector<int> chosen = most_promising(set, indices[0], scores[0], &DesignCandidate::estimate, count / 3);
  std::ranges::copy(most_promising(set, indices[1], scores[1], &DesignCandidate::estimate, count - count_of(chosen)),
                    std::back_inserter(chosen));
  set.estimate(chosen);
}

}  // namespace

void search_guided(CandidateSet& set, Surrogate& surrogate) {
  set.estimate(set.sample(kFirstEstimates));
  if (set.size() == 0) return;
  // Where the space is too large to list, reaching the best region takes more steps.
  const Count rounds = std::min(kMostRounds, ceil_div(set.left(), kBatch));
  const Count batch = std::max(kBatch, ceil_div(set.left(), kMostRounds));
  const Count each = kEstimatesEachRound * batch / kBatch;
  for (Count round = 0; round < (set.listed() ? 1 : 8) * (kOpeningRounds + std::max<Count>(0, 8 - rounds)); ++round)
    widen(set, surrogate, each);
  while (set.open()) {
    simulate_most_promising(set, batch);
    for (int round = 0; set.left() > 0 && round < (set.listed() ? 1 : 3); ++round) widen(set, surrogate, each);
  }
}

}  // namespace xhs::runtime
