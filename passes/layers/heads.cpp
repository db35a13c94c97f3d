#include "passes/layers/heads.h"

#include "ir/support/divisors.h"
#include "ir/support/text.h"

namespace xhs::passes {

std::optional<Flaw> can_split_heads(Count tp, Count heads, std::string_view heads_noun, Count shared,
                                    std::string_view shared_noun) {
  const auto splits = [&](Count ranks) { return heads % ranks == 0 && (shared % ranks == 0 || ranks % shared == 0); };
  if (tp == 0 || splits(tp)) return std::nullopt;
  return Flaw{PlanField::Tp,
              text("tp {} does not divide the {} {} and {} {}", tp, heads, heads_noun, shared, shared_noun),
              text("use `tp = {}`", largest_divisor(heads, tp, splits))};
}

}  // namespace xhs::passes
