// Routes are chosen without knowing the traffic, so a link that is wider, quicker or more direct than the others can
// draw traffic that would do better without it. A workload is therefore also run with such links as a last resort.
#pragma once

#include "runtime/simulator/machine.h"

namespace xhs::runtime {

/// The sets of `fabric` and `link` statements without which some of the workload's processors have quicker or wider
/// ways to each other. Most machines have none, which is seen without building a network.
std::vector<passes::LastResorts> rival_links(passes::BuiltSystem system, const Workload& workload, const Boost& boost);

}  // namespace xhs::runtime
