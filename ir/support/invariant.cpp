#include "ir/support/invariant.h"

#include <stdexcept>
#include <string>

namespace xhs::inline ir {

#ifdef XHS_SANITIZED
bool checking_invariants = true;
#else
bool checking_invariants = false;
#endif

void invariant(bool holds, const char* statement) {
  if (!holds) throw std::logic_error(std::string("an invariant does not hold: ") + statement);
}

}  // namespace xhs::inline ir
