#include "runtime/workloads/serving/drawn_requests.h"

#include <llvm/ADT/STLExtras.h>

#include <boost/math/distributions/normal.hpp>
#include <random>

#include "ir/support/limits.h"
#include "ir/support/text.h"

namespace xhs::runtime::serving {

std::vector<Count> strata_of(const TokenCount& length, Count count) {
  if (!length.varies()) return std::vector(count, static_cast<Count>(std::llround(length.mean)));
  const double least = real(length.least);
  const double most = real(length.most.value_or(limits::kRequestTokens));
  std::vector<double> shape;
  shape.reserve(count);
  for (Count stratum = 0; stratum < count; ++stratum) {
    const double share = (real(stratum) + 0.5) / real(count);
    shape.push_back(length.shape == Distribution::Uniform ? least - 0.5 + share * (most - least + 1)
                    : length.shape == Distribution::Exponential
                        ? -std::log1p(-share)
                        : std::exp(length.sigma * quantile(boost::math::normal(), share)));
  }
  // The scale at which the cut lengths have the mean.
  constexpr int kHalvings = 40;
  double low = least / shape.back();
  double high = most / shape.front();
  for (int step = 0; step < kHalvings; ++step) {
    const double scale = std::sqrt(low * high);
    double sum = 0;
    for (const double own : shape) sum += std::clamp(scale * own, least, most);
    (sum < length.mean * real(count) ? low : high) = scale;
  }
  const double scale = length.shape == Distribution::Uniform ? 1 : high;
  std::vector<Count> lengths;
  lengths.reserve(count);
  for (const double own : shape) lengths.push_back(std::llround(std::clamp(scale * own, least, most)));
  return lengths;
}

RequestLog draw_requests(const TokenCount& input, const TokenCount& output, Count turns, Count count) {
  count = ceil_div(count, turns) * turns;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): every run is to see the same lengths
  std::vector<Count> inputs = strata_of(input, count);
  std::vector<Count> outputs = strata_of(output, count);
  llvm::shuffle(inputs.begin(), inputs.end(), random);
  llvm::shuffle(outputs.begin(), outputs.end(), random);
  RequestLog log{.turns = turns};
  Count context = 0;
  for (Count row = 0; row < count; ++row) {
    context = (row % turns == 0 ? 0 : context + outputs[row - 1]) + inputs[row];
    if (context > limits::kRequestTokens)
      fail(Code::Limit, {}, text("a conversation may grow to at most {} tokens", grouped(limits::kRequestTokens)));
    log.entries.push_back(
        {.input = static_cast<std::int32_t>(context), .output = static_cast<std::int32_t>(outputs[row])});
  }
  return log;
}

}  // namespace xhs::runtime::serving
