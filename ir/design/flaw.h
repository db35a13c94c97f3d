// What stands against a plan.
#pragma once

#include <string>
#include <string_view>

namespace xhs::inline ir {

/// Why a plan cannot run, and the field to blame.
struct Flaw {
  std::string_view field;
  std::string message;
  std::string help;
};

}  // namespace xhs::inline ir
