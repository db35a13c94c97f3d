#include <algorithm>

#include "runtime/optimizer/residual_model.h"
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
std::vector<int> most_promising(const CandidateSet& set, const std::vector<int>& candidates,
                                std::vector<Scores> acquisition,
                                std::optional<Observation> DesignCandidate::* observation, Count wanted) {
  constexpr double kEndless = std::numeric_limits<double>::infinity();
  const std::size_t goals = set.space().goals.size();
  std::vector<Scores> known;
  for (const int index : set.having(observation)) {
    if ((set[index].*observation)->feasible()) known.push_back((set[index].*observation)->scores);
  }
  std::vector<double> worth(candidates.size(), kEndless);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (acquisition[i].empty()) worth[i] = -kEndless;
    for (std::size_t goal = 0; goal < acquisition[i].size(); ++goal)
      acquisition[i][goal] = set[candidates[i]].early[goal].value_or(acquisition[i][goal]);
  }
  const auto face = [&](const Scores& member) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      double lead = -kEndless;
      for (std::size_t goal = 0; goal < std::min(goals, acquisition[i].size()); ++goal)
        lead = std::max(lead, member[goal] - acquisition[i][goal]);
      worth[i] = std::min(worth[i], lead);
    }
  };
  for (const std::size_t member : pareto_front(known)) face(known[member]);
  std::vector<int> chosen;
  std::vector<bool> taken(candidates.size());
  while (count_of(chosen) < std::min(wanted, count_of(candidates))) {
    std::size_t best = candidates.size();
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (!taken[i] && (best == candidates.size() || worth[i] > worth[best] ||
                        (worth[i] == worth[best] && acquisition[i] < acquisition[best])))
        best = i;
    }
    taken[best] = true;
    chosen.push_back(candidates[best]);
    if (!acquisition[best].empty()) face(Scores(acquisition[best]));
  }
  return chosen;
}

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
    std::vector<int> candidates = set.having(&DesignCandidate::estimate);
    std::erase_if(candidates, [&](int index) { return set[index].result.has_value(); });
    if (!candidates.empty())
      set.simulate(
          most_promising(set, candidates, acquisition_values(set, candidates), &DesignCandidate::result, batch));
    for (int round = 0; set.left() > 0 && round < (set.listed() ? 1 : 3); ++round) widen(set, surrogate, each);
  }
}

}  // namespace xhs::runtime
