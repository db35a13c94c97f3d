#include "runtime/optimizer/gap.h"

#include <Eigen/Cholesky>

namespace xhs::runtime {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Half of a gap is common to all designs, and a little of it to none.
constexpr double kCommon = 0.5;
constexpr double kNoise = 0.05;

/// A row for each design, with each feature over its spread among the estimated ones.
MatrixXd positions(const Pool& pool, const std::vector<int>& rows) {
  MatrixXd all(count_of(rows), count_of(pool[0].features));
  for (Count row = 0; row < all.rows(); ++row)
    all.row(row) = Eigen::Map<const VectorXd>(pool[rows[row]].features.data(), all.cols());
  all.rowwise() -= all.colwise().mean().eval();
  const Eigen::RowVectorXd spreads = all.colwise().norm() / std::sqrt(all.rows());
  const auto varied = static_cast<double>((spreads.array() > 1e-9).count());
  return all.array().rowwise() / (spreads.array().max(1e-9) * std::sqrt(std::max(1.0, varied)));
}

MatrixXd likeness(const MatrixXd& a, const MatrixXd& b) {
  MatrixXd kernel(a.rows(), b.rows());
  for (Count i = 0; i < a.rows(); ++i) {
    for (Count j = 0; j < b.rows(); ++j)
      kernel(i, j) = kCommon + (1 - kCommon) * std::exp(-(a.row(i) - b.row(j)).squaredNorm());
  }
  return kernel;
}

}  // namespace

std::vector<Scores> hoped_results(const Pool& pool, const std::vector<int>& candidates) {
  constexpr Count kMostLessons = 200;
  constexpr double kLeastSpread = 0.03;
  std::vector<int> lessons = pool.having(&Prospect::result);
  std::erase_if(lessons, [&](int index) { return !pool[index].estimate || pool[index].estimate->scores.empty(); });
  lessons = pool.ranked(std::move(lessons), &Prospect::result, kMostLessons);
  std::vector<int> rows = lessons;
  rows.insert(rows.end(), candidates.begin(), candidates.end());
  const MatrixXd all = positions(pool, rows);
  const Count count = count_of(lessons);
  const Eigen::LLT<MatrixXd> factor(likeness(all.topRows(count), all.topRows(count)) +
                                    kNoise * MatrixXd::Identity(count, count));
  const MatrixXd near = factor.matrixL().solve(likeness(all.topRows(count), all.bottomRows(count_of(candidates))));
  const VectorXd doubt = (1 - near.colwise().squaredNorm().array()).max(0).sqrt();
  const auto learn = [&](const std::function<double(const Prospect&)>& figure, double& spread) {
    VectorXd known(count);
    for (Count i = 0; i < count; ++i) known[i] = figure(pool[lessons[i]]);
    spread = std::max(kLeastSpread, count > 0 ? (known.array() - known.mean()).matrix().norm() / std::sqrt(count) : 0);
    return VectorXd(near.transpose() * factor.matrixL().solve(known));
  };

  // How far past its requirements a design comes out: a simulation that meets them counts as well inside.
  const auto past = [](const Reading& reading) {
    return reading.feasible() ? 0 : 0.05 + std::min(0.5, reading.shortfall);
  };
  double spread = 0;
  const VectorXd surprise =
      learn([&](const Prospect& design) { return past(*design.result) - past(*design.estimate); }, spread);
  std::vector<Scores> hopes(candidates.size());
  for (std::size_t i = 0; i < candidates.size(); ++i) hopes[i] = pool[candidates[i]].estimate->scores;
  for (std::size_t goal = 0; goal < pool.space().goals.size(); ++goal) {
    if (pool[0].early[goal]) continue;
    const VectorXd gaps = learn(
        [&](const Prospect& design) {
          return design.result->scores.empty()
                     ? 0
                     : std::clamp(design.result->scores[goal] - design.estimate->scores[goal], -2.0, 2.0);
        },
        spread);
    for (Count i = 0; i < count_of(candidates); ++i) {
      if (!hopes[i].empty()) hopes[i][goal] += gaps[i] - 1.5 * spread * doubt[i];
    }
  }
  for (Count i = 0; i < count_of(candidates); ++i) {
    for (double& score : hopes[i]) score += 2 * std::max(0.0, past(*pool[candidates[i]].estimate) + surprise[i]);
  }
  return hopes;
}

}  // namespace xhs::runtime
