// The ways to divide a count evenly.
#pragma once

#include <vector>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

/// The divisors of n, ascending.
std::vector<Count> divisors(Count n);

/// The largest divisor of n that is at most `limit` and is allowed; failing that, 1.
template <class Predicate>
Count largest_divisor(Count n, Count limit, Predicate allowed) {
  Count largest = 1;
  for (const Count divisor : divisors(n)) {
    if (divisor <= limit && allowed(divisor)) largest = divisor;
  }
  return largest;
}

}  // namespace xhs::inline ir
