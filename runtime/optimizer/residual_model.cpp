#include "runtime/optimizer/residual_model.h"

#include <Eigen/Cholesky>

namespace xhs::runtime {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Half of a residual is common to all designs, and a little of it to none.
constexpr double kCommon = 0.5;
constexpr double kNoise = 0.05;

/// A row for each design, with each feature over its spread among the estimated ones.
MatrixXd positions(const CandidateSet& set, const std::vector<int>& rows) {
  MatrixXd all(count_of(rows), count_of(set[0].features));
  for (Count row = 0; row < all.rows(); ++row)
    all.row(row) = Eigen::Map<const VectorXd>(set[rows[row]].features.data(), all.cols());
  all.rowwise() -= all.colwise().mean().eval();
  const Eigen::RowVectorXd spreads = all.colwise().norm() / std::sqrt(all.rows());
  const auto varied = static_cast<double>((spreads.array() > 1e-9).count());
  return all.array().rowwise() / (spreads.array().max(1e-9) * std::sqrt(std::max(1.0, varied)));
}

MatrixXd covariance(const MatrixXd& a, const MatrixXd& b) {
  MatrixXd kernel(a.rows(), b.rows());
  for (Count i = 0; i < a.rows(); ++i) {
    for (Count j = 0; j < b.rows(); ++j)
      kernel(i, j) = kCommon + (1 - kCommon) * std::exp(-(a.row(i) - b.row(j)).squaredNorm());
  }
  return kernel;
}

}  // namespace

std::vector<Scores> acquisition_values(const CandidateSet& set, const std::vector<int>& candidates) {
  constexpr Count kMostObserved = 200;
  constexpr double kLeastSpread = 0.03;
  std::vector<int> observed = set.having(&DesignCandidate::result);
  std::erase_if(observed, [&](int index) { return !set[index].estimate || set[index].estimate->scores.empty(); });
  observed = set.ranked(std::move(observed), &DesignCandidate::result, kMostObserved);
  std::vector<int> rows = observed;
  rows.insert(rows.end(), candidates.begin(), candidates.end());
  const MatrixXd all = positions(set, rows);
  const Count count = count_of(observed);
  const Eigen::LLT<MatrixXd> factor(covariance(all.topRows(count), all.topRows(count)) +
                                    kNoise * MatrixXd::Identity(count, count));
  const MatrixXd near = factor.matrixL().solve(covariance(all.topRows(count), all.bottomRows(count_of(candidates))));
  const VectorXd deviation = (1 - near.colwise().squaredNorm().array()).max(0).sqrt();
  const auto learn = [&](const std::function<double(const DesignCandidate&)>& figure, double& spread) {
    VectorXd known(count);
    for (Count i = 0; i < count; ++i) known[i] = figure(set[observed[i]]);
    spread = std::max(kLeastSpread, count > 0 ? (known.array() - known.mean()).matrix().norm() / std::sqrt(count) : 0);
    return VectorXd(near.transpose() * factor.matrixL().solve(known));
  };

  // How far past its requirements a design comes out: a simulation that meets them counts as well inside.
  const auto past = [](const Observation& observation) {
    return observation.feasible() ? 0 : 0.05 + std::min(0.5, observation.shortfall);
  };
  double spread = 0;
  const VectorXd surprise =
      learn([&](const DesignCandidate& design) { return past(*design.result) - past(*design.estimate); }, spread);
  std::vector<Scores> acquisition(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) acquisition[i] = set[candidates[i]].estimate->scores;
  for (std::size_t goal = 0; goal < set.space().goals.size(); ++goal) {
    if (set[0].early[goal]) continue;
    const VectorXd residuals = learn(
        [&](const DesignCandidate& design) {
          return design.result->scores.empty()
                     ? 0
                     : std::clamp(design.result->scores[goal] - design.estimate->scores[goal], -2.0, 2.0);
        },
        spread);
    for (Count i = 0; i < count_of(candidates); ++i) {
      if (!acquisition[i].empty()) acquisition[i][goal] += residuals[i] - 1.5 * spread * deviation[i];
    }
  }
  for (Count i = 0; i < count_of(candidates); ++i) {
    for (double& score : acquisition[i]) score += 2 * std::max(0.0, past(*set[candidates[i]].estimate) + surprise[i]);
  }
  return acquisition;
}

}  // namespace xhs::runtime
