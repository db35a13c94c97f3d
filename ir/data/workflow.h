// A recorded workflow: tasks with measured times, and the files between them.
#pragma once

#include <string>
#include <vector>

#include "ir/support/quantity.h"

namespace xhs::inline ir {

struct Workflow {
  struct Step {
    std::string name;
    std::string kind;  ///< the program that it runs
    Time runtime;
    Bytes memory;
    Count cores = 0;  ///< 0 if that was not recorded
  };
  /// A file that one step writes and others read. Without bytes, it only puts them in order.
  struct File {
    int writer = 0;
    Bytes size;
    std::vector<int> readers;
  };
  std::vector<Step> steps;
  std::vector<File> files;
};

}  // namespace xhs::inline ir
