// Cheap models of the estimator, which say which designs are worth estimating.
#pragma once

#include <memory>

#include "runtime/optimizer/candidate_set.h"

namespace xhs::runtime {

class Surrogate {
 public:
  virtual ~Surrogate() = default;
  /// Learns from every estimate in the set, and gives hopeful scores for the candidates.
  virtual std::vector<Scores> predict(CandidateSet& set, const std::vector<int>& candidates) = 0;
};

/// Extremely randomised trees (Geurts et al., 2006) on the candidates' features.
std::unique_ptr<Surrogate> make_forest();
/// The graph network of the `learner` plugin. Null, with the cause in `why`, if that cannot be loaded.
std::unique_ptr<Surrogate> make_network(std::string& why);

/// What a surrogate learns for each design: its estimated scores, made worse if it fails.
std::vector<Scores> training_scores(const CandidateSet& set, const std::vector<int>& estimated);

}  // namespace xhs::runtime
