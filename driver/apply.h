// A search's winner as text: for `--set`, and for `--apply`, which changes nothing in the spec but the defaults of its
// params.
#pragma once

#include "ir/space/evaluator.h"

namespace xhs::driver {

/// Each param as `--set` takes it.
Map settings_of(const Space& space, const Point& winner, const FileProvider& files);

/// `original` is the root file as it was read. Returns the changes in words. Throws `usage`, and leaves the file alone,
/// if it has changed since or the new text would not read back as the winner.
std::vector<std::string> apply_winner(const Space& space, const Point& winner, const std::string& original,
                                      const FileProvider& files);

}  // namespace xhs::driver
