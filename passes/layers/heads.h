// Dividing heads among tensor-parallel ranks.
#pragma once

#include <optional>
#include <string_view>

#include "ir/design/flaw.h"
#include "ir/support/quantity.h"

namespace xhs::passes {

/// Ranks take whole `heads`, and of those that the heads share, either whole ones or a copy of one.
std::optional<Flaw> can_split_heads(Count tp, Count heads, std::string_view heads_noun, Count shared,
                                    std::string_view shared_noun);

}  // namespace xhs::passes
