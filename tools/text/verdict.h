// Sentences on what holds a workload back, and on why a search's winner wins.
#pragma once

#include "runtime/optimizer/explore.h"

namespace xhs::tools {

std::string bottleneck_in_words(const AnyResults& results);

/// It compares the winner with the baseline, which may be null, workload by workload, and with the runner-up.
std::vector<std::string> explain_winner(const Space& space, const runtime::Exploration& search,
                                        const runtime::Outcome* baseline);

}  // namespace xhs::tools
