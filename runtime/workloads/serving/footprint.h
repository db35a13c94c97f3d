// What a replica's devices hold, and the room that is left for its cache.
#pragma once

#include "runtime/workloads/serving/block_times.h"

namespace xhs::runtime::serving {

/// What one rank of a stage holds whatever the load: its weights, and what it keeps of a request of the mean length.
struct Holding {
  Bytes capacity;
  Bytes weights;
  passes::State request;
  Bytes working;  ///< for each token of an iteration
};

/// By stage, of the model and its draft. `capacities` are those of the stages' devices.
std::vector<Holding> holdings_of(BlockTimes& blocks, const Layout& layout, std::span<const Bytes> capacities);

/// What one device holds, on the stage of a replica whose cache has least room.
struct Footprint {
  Bytes weights;
  Bytes offloaded;        ///< further weights, which lie in another memory
  Bytes far_room;         ///< in that, for the cache of running requests
  bool only_far = false;  ///< the whole cache lies there, or with the devices that attend to it
  Bytes workspace;
  Bytes capacity;
  Bytes usable;
  Bytes token;  ///< of the cache
  // A request's fixed state lies in the same pages as its cache, so these are in tokens of that.
  double snapshot_tokens = 0;  ///< one copy of it, which a cached prefix needs at its end
  double state_tokens = 0;     ///< all that a running request holds of it, in whole pages
  double prefix_tokens = 0;    ///< the shared prefix, with its snapshot

  struct Stage {
    Bytes weights;
    double kept = 1;  ///< its cache and state for a request, over those of the stage above
  };
  llvm::SmallVector<Stage, 4> stages;

  /// What the fullest stage holds when the one above has so much `cache`.
  Bytes peak(Bytes cache) const;
  /// The cache that fits beside the weights, in tokens; negative if they do not fit.
  double tokens() const {
    return (near_room() < Bytes{} ? near_room() : (only_far ? Bytes{} : near_room()) + far_room) / token;
  }
  Bytes near_room() const { return usable - weights - workspace; }
  /// Moves weights out into that `room`, until so many tokens fit.
  void offload_for(double wanted, Bytes room);
};
Footprint footprint_of(const Service& service, std::span<const Holding> stages, Count token_budget);

/// The cache and state of a request of so many tokens, with its draft's, on each of `tp` ranks.
Bytes kept_bytes(const BlockTimes& blocks, double tokens, Count tp);

}  // namespace xhs::runtime::serving
