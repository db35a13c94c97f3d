// Random legal designs: a machine of any family or fabric, perhaps mixed or with a fault, and a workload of any kind.
#pragma once

#include "tests/support/bound.h"

namespace xhs::test {

struct RandomDesign {
  /// Imports and declarations.
  std::string head;
  /// The system, with `{}` for its size.
  std::string system;
  int size = 0;
  int larger_size = 0;  ///< 0 if the family has no larger one that holds this one
  /// The system with its parts in another order, or with one more link; empty if there is none.
  std::string reordered;
  std::string with_link;
  /// Lists in the system, and how many devices each of its equal servers has; 0 if they are not interchangeable.
  std::string devices;
  int per_server = 0;

  std::string kind;
  std::string fields;
  std::vector<std::string> pins;  ///< each narrows the search
  std::string looser;             ///< fields that replace a limit by a looser one
  std::string fault;              ///< `failed = ...` or the like; may be empty

  std::string spec(const std::string& machine, const std::string& more = "") const;
  std::string sized(int count) const;
};

RandomDesign random_design(Dice& dice);

}  // namespace xhs::test
