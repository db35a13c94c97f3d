#include "runtime/calibration/expert_load.h"

#include <numeric>
#include <random>
#include <span>

namespace xhs::runtime {
namespace {

void scale_to(std::vector<double>& loads, double total) {
  const double sum = std::reduce(loads.begin(), loads.end());
  for (double& load : loads) load *= total / sum;
}

/// Whole numbers with the same sum, by the largest remainders.
void round_all(std::vector<double>& loads, double total) {
  std::vector<std::pair<double, std::size_t>> remainders;
  remainders.reserve(loads.size());
  for (std::size_t expert = 0; expert < loads.size(); ++expert) {
    remainders.emplace_back(loads[expert] - std::floor(loads[expert]), expert);
    loads[expert] = std::floor(loads[expert]);
  }
  std::ranges::sort(remainders, std::greater<>());
  const auto missing = static_cast<std::size_t>(std::llround(total - std::reduce(loads.begin(), loads.end())));
  for (const auto& [remainder, expert] : std::span(remainders).first(std::min(missing, loads.size()))) ++loads[expert];
}

/// Each expert's load has a density of load^-skew, between the bounds that AIConfigurator's collector draws within.
std::vector<double> draw_loads(const ExpertShape& shape, std::mt19937_64& random) {
  const double tokens = real(shape.tokens);
  const double copies = tokens * real(shape.top_k);
  const auto [low, high] = copies > real(shape.experts) ? std::pair(1.0, 0.8 * tokens) : std::pair(0.01, 2.0);
  const double power = 1 - *shape.skew;
  std::vector<double> loads(shape.experts);
  for (double& load : loads) {
    const double share = std::ldexp(static_cast<double>(random()), -64);
    load = power == 0 ? low * std::pow(high / low, share)
                      : low * std::pow(std::lerp(1.0, std::pow(high / low, power), share), 1 / power);
  }
  scale_to(loads, copies);
  for (double& load : loads) load = std::min(load, tokens);  // a token visits an expert once
  scale_to(loads, copies);
  round_all(loads, copies);
  return loads;
}

}  // namespace

ExpertLoad busiest_load(const ExpertShape& shape) {
  constexpr int kDraws = 64;
  const Count held = shape.experts / shape.ep;
  if (!shape.skew) {
    const double rows = std::max(1.0, ratio(shape.tokens * shape.top_k, shape.ep));
    return {rows, std::min(rows, real(held))};
  }
  std::mt19937_64 random(shape.experts);
  ExpertLoad mean;
  for (int draw = 0; draw < kDraws; ++draw) {
    const std::vector<double> loads = draw_loads(shape, random);
    ExpertLoad busiest;
    for (Count rank = 0; rank < shape.ep; ++rank) {
      const std::span own = std::span(loads).subspan(rank * held, held);
      const double rows = std::reduce(own.begin(), own.end());
      if (rows > busiest.rows) busiest = {rows, real(held - std::ranges::count(own, 0.0))};
    }
    mean.rows += busiest.rows / kDraws;
    mean.visited += busiest.visited / kDraws;
  }
  return mean;
}

}  // namespace xhs::runtime
