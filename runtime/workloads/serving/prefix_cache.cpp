#include "runtime/workloads/serving/prefix_cache.h"

#include <llvm/ADT/STLExtras.h>

namespace xhs::runtime::serving {

PrefixCache::Hit PrefixCache::find(std::span<const Hash> blocks, Hash salt) const {
  Hit hit;
  for (const Hash block : blocks) {
    const auto place = places_.find(mix(salt, block));
    if (place == places_.end()) break;
    ++hit.blocks;
    hit.far += place->second.tier;
  }
  return hit;
}

void PrefixCache::keep(std::span<const Hash> blocks, Hash salt) {
  // A prompt's end is evicted before its beginning, which more prompts share.
  for (const Hash block : llvm::reverse(blocks)) {
    const auto [place, added] = places_.try_emplace(mix(salt, block));
    if (added) {
      order_[0].push_front(place->first);
    } else {
      order_[0].splice(order_[0].begin(), order_[place->second.tier], place->second.entry);
    }
    place->second = {0, order_[0].begin()};
  }
  while (count_of(order_[0]) > capacity_[0]) {
    places_.at(order_[0].back()).tier = 1;
    order_[1].splice(order_[1].begin(), order_[0], std::prev(order_[0].end()));
  }
  for (; count_of(order_[1]) > capacity_[1]; order_[1].pop_back()) places_.erase(order_[1].back());
}

}  // namespace xhs::runtime::serving
