// The tokens of a prompt or an answer: one number, or a distribution.
#pragma once

#include <optional>

#include "ir/design/declared.h"
#include "ir/design/names.h"
#include "ir/support/quantity.h"

namespace xhs::inline ir {

enum class Distribution : std::uint8_t { Fixed, Lognormal, Exponential, Uniform };
inline constexpr std::string_view kDistributionNames[] = {"fixed", "lognormal", "exponential", "uniform"};
constexpr Names names_of(Distribution /*tag*/) { return kDistributionNames; }

struct TokenCount {
  Distribution shape = Distribution::Fixed;
  double mean = 1;  ///< of the lengths as they are after `least` and `most` have cut them
  double sigma = 0;
  Count least = 1;
  std::optional<Count> most;

  bool varies() const { return shape != Distribution::Fixed; }
};

}  // namespace xhs::inline ir
