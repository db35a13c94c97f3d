#include <algorithm>
#include <numeric>

#include "runtime/optimizer/surrogate.h"

namespace xhs::runtime {
namespace {

class Tree {
 public:
  Tree(CandidateSet& set, const std::vector<int>& rows, const std::vector<double>& labels)
      : set_(set), rows_(rows), labels_(labels) {
    std::vector<int> all(rows.size());
    std::iota(all.begin(), all.end(), 0);
    grow(all);
  }

  double predict(const std::vector<double>& features) const {
    std::size_t node = 0;
    while (nodes_[node].feature >= 0)
      node = features[nodes_[node].feature] <= nodes_[node].value ? node + 1 : nodes_[node].right;
    return nodes_[node].value;
  }

 private:
  struct Node {
    double value = 0;  ///< a threshold, or a leaf's mean
    int feature = -1;
    int right = 0;
  };

  double feature_of(int row, int feature) const { return set_[rows_[row]].features[feature]; }

  /// One random cut for each feature, of which it keeps the one that explains most.
  void grow(std::span<int> rows) {
    double sum = 0;
    for (const int row : rows) sum += labels_[row];
    const double mean = sum / real(count_of(rows));
    Node best{mean};
    double most = 1e-12;
    for (int feature = 0; rows.size() > 2 && feature < count_of(set_[0].features); ++feature) {
      const auto [low, high] = std::ranges::minmax(rows, {}, [&](int row) { return feature_of(row, feature); });
      if (feature_of(low, feature) == feature_of(high, feature)) continue;
      const double cut =
          std::lerp(feature_of(low, feature), feature_of(high, feature), static_cast<double>(set_.below(1000)) / 1000);
      double left = 0;
      double count = 0;
      for (const int row : rows) {
        if (feature_of(row, feature) > cut) continue;
        left += labels_[row] - mean;
        count += 1;
      }
      const double explained =
          count < real(count_of(rows)) ? left * left / (count * (real(count_of(rows)) - count)) : 0;
      if (explained > most) best = {cut, feature};
      most = std::max(most, explained);
    }
    const std::size_t own = nodes_.size();
    nodes_.push_back(best);
    if (best.feature < 0) return;
    const auto split = std::stable_partition(rows.begin(), rows.end(),
                                             [&](int row) { return feature_of(row, best.feature) <= best.value; });
    grow({rows.begin(), split});
    nodes_[own].right = static_cast<int>(nodes_.size());
    grow({split, rows.end()});
  }

  CandidateSet& set_;
  const std::vector<int>& rows_;
  const std::vector<double>& labels_;
  std::vector<Node> nodes_;
};

class Forest : public Surrogate {
 public:
  /// The trees' mean, less their disagreement.
  std::vector<Scores> predict(CandidateSet& set, const std::vector<int>& candidates) override {
    constexpr int kTrees = 16;
    const std::vector<int> rows = set.having(&DesignCandidate::estimate);
    const std::vector<Scores> known = training_scores(set, rows);
    std::vector<Scores> acquisition(candidates.size(), Scores(set.space().goals.size()));
    for (std::size_t goal = 0; goal < set.space().goals.size(); ++goal) {
      if (set[0].early[goal]) continue;
      std::vector<double> labels(rows.size());
      std::ranges::transform(known, labels.begin(), [&](const Scores& scores) { return scores[goal]; });
      std::vector<double> sums(candidates.size());
      std::vector<double> squares(candidates.size());
      for (int round = 0; round < kTrees; ++round) {
        const Tree tree(set, rows, labels);
        for (std::size_t i = 0; i < candidates.size(); ++i) {
          const double predicted = tree.predict(set[candidates[i]].features) - labels[0];
          sums[i] += predicted / kTrees;
          squares[i] += predicted * predicted / kTrees;
        }
      }
      for (std::size_t i = 0; i < candidates.size(); ++i)
        acquisition[i][goal] = labels[0] + sums[i] - std::sqrt(std::max(0.0, squares[i] - sums[i] * sums[i]));
    }
    return acquisition;
  }
};

}  // namespace

std::unique_ptr<Surrogate> make_forest() { return std::make_unique<Forest>(); }

std::vector<Scores> training_scores(const CandidateSet& set, const std::vector<int>& estimated) {
  constexpr double kPenalty = 0.1;
  std::vector<Scores> all;
  std::vector<Scores> known;
  for (const int index : estimated) {
    const Observation& observation = *set[index].estimate;
    Scores& own = all.emplace_back(observation.scores);
    for (double& score : own) score += observation.feasible() ? 0 : kPenalty + std::min(1.0, observation.shortfall);
    if (!own.empty()) known.push_back(own);
  }
  // What has no goals at all counts as poor, though not as the worst, which would hide its better neighbours.
  Scores poor(set.space().goals.size());
  for (std::size_t goal = 0; goal < poor.size() && !known.empty(); ++goal) {
    const auto high = known.begin() + count_of(known) * 3 / 4;
    std::ranges::nth_element(known, high, {}, [&](const Scores& scores) { return scores[goal]; });
    poor[goal] = (*high)[goal] + kPenalty;
  }
  std::ranges::replace_if(all, [](const Scores& scores) { return scores.empty(); }, poor);
  return all;
}

}  // namespace xhs::runtime
