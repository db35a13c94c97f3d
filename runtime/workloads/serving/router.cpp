#include "runtime/workloads/serving/router.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

namespace xhs::runtime::serving {
namespace {

Hash key_of(const Query& query, Hash block) { return mix(query.salt, block) >> 1; }

}  // namespace

template <class Cost>
int Router::cheapest(Count choices, Cost cost) const {
  const auto round_from_next = [&](Count steps) {
    const Count place = next_ + steps;
    return first_ + static_cast<int>(place < count_ ? place : place - count_);
  };
  int best = round_from_next(0);
  auto least = cost(best);
  for (Count i = 1; i < std::min(choices, count_); ++i) {
    const int replica = round_from_next(i);
    if (const auto own = cost(replica); own < least) {
      least = own;
      best = replica;
    }
  }
  return best;
}

/// A trace names no conversations, so a prompt goes on from the longest one that it begins with. Negative if it is new.
int Router::home_of(const Query& query) const {
  for (const Hash block : llvm::reverse(query.blocks)) {
    if (const auto known = homes_.find(key_of(query, block)); known != homes_.end()) return known->second;
  }
  return query.home;
}

int Router::route(const Query& query, std::span<const Replica> replicas, std::span<const Count> outstanding) {
  const bool may_be_cached = !query.cache_keys().empty() && query.missing > 0;
  const auto held = [&](int replica) { return may_be_cached ? replicas[replica].cached_tokens(query) : 0; };
  const auto load = [&](int replica) { return outstanding[replica]; };
  int chosen = -1;
  if (!policy_ && !may_be_cached) {
    chosen = cheapest(kRouterChoices, load);
  } else if (!policy_) {
    // Holding a whole prompt counts as two requests fewer.
    chosen = cheapest(kRouterChoices,
                      [&](int replica) { return real(load(replica)) - 2 * ratio(held(replica), query.input); });
  } else if (policy_ == RouterPolicy::RoundRobin) {
    chosen = cheapest(1, load);
  } else if (policy_ == RouterPolicy::CacheAware) {
    // The longest prefix wins, unless its replica is well above the mean load (Mirrokni et al., 2018).
    constexpr double kAboveMean = 1.5;
    constexpr double kFew = 8;
    const std::span<const Count> own = outstanding.subspan(first_, count_);
    const double most = kAboveMean * ratio(std::accumulate(own.begin(), own.end(), Count{0}), count_) + kFew;
    chosen = cheapest(
        count_, [&](int replica) { return std::tuple(real(load(replica)) > most, -held(replica), load(replica)); });
  } else if (policy_ == RouterPolicy::Sticky) {
    chosen = home_of(query);
  }
  if (chosen < 0) chosen = cheapest(count_, load);
  // The first block may be a system prompt that all share, and the last is not yet whole.
  if (policy_ == RouterPolicy::Sticky && query.blocks.size() > 2)
    homes_[key_of(query, query.blocks.rbegin()[1])] = chosen;
  next_ = chosen - first_ + 1;
  return chosen;
}

}  // namespace xhs::runtime::serving
