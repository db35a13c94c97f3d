// What a solver relies on, checked as it runs. The one build is optimised, so the checks are behind a switch: the tests
// turn it on, and a build with sanitizers starts with it on.
#pragma once

namespace xhs::inline ir {

/// Set it before any other thread starts.
extern bool checking_invariants;

/// Throws std::logic_error unless it holds. Call it, and work out its argument, only while `checking_invariants`.
void invariant(bool holds, const char* statement);

}  // namespace xhs::inline ir
