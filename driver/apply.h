// `--apply`: writes a search's winner into the spec, changing nothing but the defaults of its params.
#pragma once

#include "ir/space/evaluator.h"

namespace xhs::driver {

/// `original` is the root file as it was read. Returns the changes in words. Throws `usage`, and leaves the file alone,
/// if it has changed since or the new text would not read back as the winner.
std::vector<std::string> apply_winner(const Space& space, const Point& winner, const std::string& original,
                                      const FileProvider& files);

}  // namespace xhs::driver
