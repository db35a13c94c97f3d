#include "runtime/workloads/serving/prefix_cache.h"

#include <llvm/ADT/STLExtras.h>

namespace xhs::runtime::serving {

PrefixCache::Hit PrefixCache::find(std::span<const Hash> blocks, Hash salt) const {
  Hit hit;
  for (const Hash block : blocks) {
    const auto place = places_.find(mix(salt, block));
    if (place == places_.end()) break;
    hit.tokens += place->second.tokens;
    hit.far += place->second.tier * place->second.tokens;
  }
  return hit;
}

void PrefixCache::keep(std::span<const Hash> blocks, Hash salt, Count tokens_each) {
  // A prompt's end is evicted before its beginning, which more prompts share.
  for (const Hash block : llvm::reverse(blocks)) {
    const auto [place, added] = places_.try_emplace(mix(salt, block));
    const Place before = place->second;
    if (added) {
      order_[0].push_front(place->first);
    } else {
      order_[0].splice(order_[0].begin(), order_[before.tier], before.entry);
      held_[before.tier] -= before.tokens + snapshot_;
    }
    place->second = {0, tokens_each, order_[0].begin()};
    held_[0] += tokens_each + snapshot_;
  }
  evict();
}

void PrefixCache::forget(std::span<const Hash> blocks, Hash salt) {
  for (const Hash block : blocks) {
    const auto gone = places_.extract(mix(salt, block));
    if (gone.empty()) continue;
    held_[gone.mapped().tier] -= gone.mapped().tokens + snapshot_;
    order_[gone.mapped().tier].erase(gone.mapped().entry);
  }
}

void PrefixCache::set_room(Count near) {
  capacity_[0] = std::max<Count>(0, near);
  evict();
}

void PrefixCache::evict() {
  while (held_[0] > capacity_[0]) {
    Place& oldest = places_.at(order_[0].back());
    oldest.tier = 1;
    held_[0] -= oldest.tokens + snapshot_;
    held_[1] += oldest.tokens + snapshot_;
    order_[1].splice(order_[1].begin(), order_[0], oldest.entry);
  }
  for (; held_[1] > capacity_[1]; order_[1].pop_back())
    held_[1] -= places_.extract(order_[1].back()).mapped().tokens + snapshot_;
}

}  // namespace xhs::runtime::serving
