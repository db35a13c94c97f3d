#include "runtime/optimizer/acquisition.h"

#include <algorithm>

#include "runtime/optimizer/residual_model.h"

namespace xhs::runtime {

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

void simulate_most_promising(CandidateSet& set, Count count) {
  std::vector<int> candidates = set.having(&DesignCandidate::estimate);
  std::erase_if(candidates, [&](int index) { return set[index].result.has_value(); });
  if (!candidates.empty())
    set.simulate(most_promising(set, candidates, acquisition_values(set, candidates), &DesignCandidate::result, count));
}

}  // namespace xhs::runtime
