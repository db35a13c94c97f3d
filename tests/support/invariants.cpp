// Every test runs with the solvers' invariants checked.
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

#include "ir/support/invariant.h"

namespace xhs::test {
namespace {

class CheckInvariants : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;
  void testRunStarting(const Catch::TestRunInfo& /*run*/) override { checking_invariants = true; }
};

}  // namespace

CATCH_REGISTER_LISTENER(CheckInvariants)

}  // namespace xhs::test
