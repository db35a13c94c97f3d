// Blocks of earlier prompts that a replica still holds, on its devices or in a further tier. The least recently used go
// first.
#pragma once

#include <list>
#include <span>
#include <unordered_map>

#include "ir/support/hash.h"
#include "ir/support/quantity.h"

namespace xhs::runtime::serving {

class PrefixCache {
 public:
  /// Capacities in blocks.
  PrefixCache(Count near, Count far) : capacity_{near, far} {}

  struct Hit {
    Count blocks = 0;  ///< from the beginning, without a gap
    Count far = 0;     ///< of those
  };
  /// Prompts with different `salt` share nothing.
  Hit find(std::span<const Hash> blocks, Hash salt) const;
  void keep(std::span<const Hash> blocks, Hash salt);

 private:
  struct Place {
    int tier;
    std::list<Hash>::iterator entry;
  };
  Count capacity_[2];
  std::list<Hash> order_[2];  ///< the newest first
  std::unordered_map<Hash, Place> places_;
};

}  // namespace xhs::runtime::serving
