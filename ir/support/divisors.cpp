#include "ir/support/divisors.h"

#include <algorithm>

namespace xhs::inline ir {

std::vector<Count> divisors(Count n) {
  std::vector<Count> found;
  for (Count d = 1; d * d <= n; ++d) {
    if (n % d != 0) continue;
    found.push_back(d);
    if (d * d != n) found.push_back(n / d);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace xhs::inline ir
