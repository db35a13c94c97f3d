// Blocks of earlier prompts that are still held, on a replica's devices or in a further tier. The least recently used
// go first.
#pragma once

#include <list>
#include <span>
#include <unordered_map>

#include "ir/support/hash.h"
#include "ir/support/quantity.h"

namespace xhs::runtime::serving {

class PrefixCache {
 public:
  /// In tokens. A recurrent layer can go on only from where its state was kept, so each block has a `snapshot`.
  PrefixCache(Count near, Count far, Count snapshot) : capacity_{near, far}, snapshot_(snapshot) {}

  struct Hit {
    Count tokens = 0;  ///< from the beginning, without a gap
    Count far = 0;     ///< of those
  };
  /// Prompts with different `salt` share nothing.
  Hit find(std::span<const Hash> blocks, Hash salt) const;
  void keep(std::span<const Hash> blocks, Hash salt, Count tokens_each);
  void forget(std::span<const Hash> blocks, Hash salt);
  /// Of the near tier, as running requests take it or give it back.
  void set_room(Count near);

 private:
  struct Place {
    int tier = 0;
    Count tokens = 0;
    std::list<Hash>::iterator entry;
  };
  void evict();

  Count capacity_[2];
  Count snapshot_;
  Count held_[2] = {};
  std::list<Hash> order_[2];  ///< the newest first
  std::unordered_map<Hash, Place> places_;
};

}  // namespace xhs::runtime::serving
