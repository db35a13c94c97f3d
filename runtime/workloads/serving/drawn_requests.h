// Requests from distributions and conversations, as a log without times.
#pragma once

#include "ir/data/requests.h"
#include "ir/design/token_count.h"

namespace xhs::runtime::serving {

/// One length from each of `count` equally likely strata, in order, so that even a few have the right mean and tail.
std::vector<Count> strata_of(const TokenCount& length, Count count);

/// About `count` requests, the same in every run. Throws `limit` if a conversation outgrows what can be simulated.
RequestLog draw_requests(const TokenCount& input, const TokenCount& output, Count turns, Count count);

}  // namespace xhs::runtime::serving
