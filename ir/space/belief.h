// What a spec says of an `uncertain` input.
#pragma once

#include <cstdint>

namespace xhs::inline ir {

/// A range has the triangular distribution that peaks at the likeliest value, and a list's entries are equally likely.
/// The figures of a range are in base units, and those of a list are places in it.
struct Belief {
  enum class Sort : std::uint8_t { Range, WholeNumbers, List };

  Sort sort = Sort::Range;
  double low = 0;
  double likeliest = 0;
  double high = 0;

  /// The figure that the input stays below with the given chance.
  double quantile(double chance) const;
  /// The nearest figure that it can take.
  double snapped(double figure) const;
};

}  // namespace xhs::inline ir
