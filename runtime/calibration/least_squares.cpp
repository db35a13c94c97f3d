#include "runtime/calibration/least_squares.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>

#include "ir/support/invariant.h"
#include "ir/support/quantity.h"

namespace xhs::runtime {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Misfits below this share of the noise count by their squares, which rounds the corner of the absolute value.
constexpr double kRounded = 0.4;

void check_bounds(std::span<const Unknown> unknowns) {
  for (const Unknown& unknown : unknowns) {
    const bool within = at_most(unknown.low, *unknown.value) && at_most(*unknown.value, unknown.high);
    invariant(within, "a fitted parameter stays within its bounds");
  }
}

}  // namespace

double fit(std::span<Unknown> unknowns, std::span<const int> rows, const Misfit& misfit, double noise) {
  constexpr int kMostRounds = 150;
  constexpr int kRowsEach = 5;
  constexpr double kLeastNoise = 1e-3;
  constexpr double kFirstDamping = 1e-2;
  constexpr int kMostTries = 8;
  constexpr double kNormalTails = 1e6;
  constexpr double kHeavyTails = 10;
  constexpr double kClean = 0.45;
  constexpr double kNudge = 1e-3;
  constexpr double kSettled = 1e-5;
  if (rows.empty()) return 0;
  const auto size = static_cast<Index>(unknowns.size());
  const auto count = static_cast<Index>(rows.size());
  VectorXd believed(size);
  VectorXd pull(size);
  VectorXd low(size);
  VectorXd high(size);
  for (Index j = 0; j < size; ++j) {
    const Unknown& unknown = unknowns[j];
    believed[j] = std::log(std::clamp(*unknown.value, unknown.low, unknown.high));
    pull[j] = 1 / (unknown.spread * unknown.spread);
    low[j] = std::log(unknown.low);
    high[j] = std::log(unknown.high);
  }
  // The pull is that of a Student distribution: with few degrees of freedom it lets go of a parameter that is dragged
  // far.
  double tails = kNormalTails;
  const auto strain = [&](const VectorXd& x) -> Eigen::ArrayXd {
    return (x - believed).array().square() * pull.array() / tails;
  };
  const auto loss_at = [&](const VectorXd& x, VectorXd& misfits) {
    for (Index j = 0; j < size; ++j) *unknowns[j].value = std::exp(x[j]);
    for (Index i = 0; i < count; ++i) misfits[i] = misfit(rows[i]) / noise;
    return (misfits.array().square() + kRounded * kRounded).sqrt().sum() + tails / 2 * strain(x).log1p().sum();
  };

  VectorXd x = believed;
  VectorXd misfits(count);
  VectorXd trial_misfits(count);
  MatrixXd slopes = MatrixXd::Zero(count, size);
  double loss = loss_at(x, misfits);
  double damping = kFirstDamping;
  for (int round = 0; round < kMostRounds; ++round) {
    for (Index j = 0; j < size; ++j) {
      Unknown& unknown = unknowns[j];
      const double nudge = x[j] + kNudge > high[j] ? -kNudge : kNudge;
      *unknown.value = std::exp(x[j] + nudge);
      for (Index i = 0; i < count; ++i) {
        if (!unknown.touches || unknown.touches(rows[i])) slopes(i, j) = (misfit(rows[i]) / noise - misfits[i]) / nudge;
      }
      *unknown.value = std::exp(x[j]);
      unknown.informed |= !slopes.col(j).isZero(1e-6);
    }
    const VectorXd weights = (misfits.array().square() + kRounded * kRounded).rsqrt();
    MatrixXd curvature = slopes.transpose() * weights.asDiagonal() * slopes;
    const VectorXd pulling = pull.array() / (1 + strain(x));
    curvature.diagonal() += pulling;
    VectorXd gradient = slopes.transpose() * weights.cwiseProduct(misfits) + pulling.cwiseProduct(x - believed);
    for (Index j = 0; j < size; ++j) {
      if (gradient[j] > 0 ? x[j] > low[j] : x[j] < high[j]) continue;
      curvature.row(j).setZero();  // it presses against a bound, and stays there
      curvature.col(j).setZero();
      curvature(j, j) = 1;
      gradient[j] = 0;
    }
    const double before = loss;
    for (int tries = 0; tries < kMostTries && loss == before; ++tries) {
      MatrixXd damped = curvature;
      damped.diagonal() *= 1 + damping;
      const VectorXd trial = (x - damped.ldlt().solve(gradient).cwiseMax(-1).cwiseMin(1)).cwiseMax(low).cwiseMin(high);
      const double trial_loss = loss_at(trial, trial_misfits);
      damping *= trial_loss < loss ? 0.25 : 6;
      if (!(trial_loss < loss)) continue;
      if (checking_invariants) check_bounds(unknowns);
      loss = trial_loss;
      x = trial;
      misfits.swap(trial_misfits);
    }
    if (before - loss > kSettled * (loss - kRounded * real(count))) continue;
    // Measurements that are far cleaner than expected deserve more weight against the pull.
    if (count < kRowsEach * size || noise <= kLeastNoise || misfits.cwiseAbs().mean() > kClean) break;
    noise /= 2;
    tails = kHeavyTails;
    damping = kFirstDamping;
    loss = loss_at(x, misfits);
  }
  loss_at(x, misfits);
  if (checking_invariants) check_bounds(unknowns);
  return misfits.cwiseAbs().sum() * noise;
}

std::vector<double> fit_table(const ResidualGrid& grid, std::span<const GridPlace> places,
                              std::span<const double> misfits) {
  constexpr double kSmoothing = 0.3;  // what a step between neighbouring entries costs, in measurements
  constexpr double kFading = 0.08;    // and what an entry's distance from zero costs
  constexpr double kNoise = 0.05;
  constexpr int kReweightings = 6;
  MatrixXd penalty = kFading * MatrixXd::Identity(grid.size(), grid.size());
  for (int axis = 0, stride = 1; axis < grid.axes; ++axis, stride *= ResidualGrid::kKnots) {
    for (int entry = 0; entry < grid.size(); ++entry) {
      if (entry / stride % ResidualGrid::kKnots == 0) continue;
      penalty(entry, entry) += kSmoothing;
      penalty(entry - stride, entry - stride) += kSmoothing;
      penalty(entry, entry - stride) -= kSmoothing;
      penalty(entry - stride, entry) -= kSmoothing;
    }
  }
  std::vector<double> table(grid.size());
  for (int round = 0; round < kReweightings; ++round) {
    MatrixXd curvature = penalty;
    VectorXd target = VectorXd::Zero(grid.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const double weight = 1 / std::hypot(1, (misfits[i] + std::log(interpolate(table, places[i]))) / kNoise);
      for (const GridPlace::Corner& a : places[i].corners) {
        target[a.entry] -= weight * a.weight * misfits[i];
        for (const GridPlace::Corner& b : places[i].corners)
          curvature(a.entry, b.entry) += weight * a.weight * b.weight;
      }
    }
    VectorXd::Map(table.data(), grid.size()) = curvature.ldlt().solve(target);
  }
  return table;
}

}  // namespace xhs::runtime
