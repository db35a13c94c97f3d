// Equal replicas, with the limits that their engine keeps to.
#pragma once

#include "runtime/simulator/memory_tier.h"
#include "runtime/workloads/serving/remote_attention.h"

namespace xhs::runtime::serving {

struct Pool {
  std::shared_ptr<IterationPricer> pricer;
  std::vector<int> devices;  ///< replica by replica
  // For each lane.
  Count token_budget = 0;
  Count most_requests = 0;
  Footprint memory;
  Count max_batch = 0;  ///< of a replica
  bool pinned_batch = false;
  bool prompts_only = false;
  bool answers_only = false;
  std::optional<MemoryTier> tier;        ///< for caches
  std::optional<MemoryTier> far_memory;  ///< that iterations read, for what does not fit of these two:
  bool offloads_weights = false;
  bool offloads_cache = false;
  bool shares_tier = false;
  std::shared_ptr<const RemoteAttention> attention;

  const Service& service() const { return pricer->service(); }
  const Layout& layout() const { return pricer->layout(); }
  const Device& device() const { return pricer->blocks().device(); }
  Count replicas() const { return count_of(devices) / layout().width(); }

  /// Those that attend for its replicas.
  std::span<const int> attention_devices() const;
  /// What is offloaded arrives while the rest is at work.
  Cost iteration(const Batch& batch) const;
  /// What `tier` has left for the caches of requests that wait or have ended.
  Bytes tier_room() const;
  /// The tokens that a whole replica's cache holds, in whole pages, beside any shared prefix.
  double capacity() const;
  /// The most requests that a replica's cache holds, given that they are at different points of their answers.
  double requests_that_fit() const;
  /// The most requests that decode on a lane within its budget.
  Count budgeted_requests() const { return std::max<Count>(1, token_budget / (service().draft_tokens + 1)); }
  Count engine_batch() const { return std::min(most_requests, budgeted_requests()) * layout().lanes(); }
  /// The most requests that the engine and the cache allow a replica.
  Count free_batch() const;
  /// The cache that each device needs for so many of the longest requests on its replica, in tokens.
  double tokens_for(Count requests) const;
  /// Sets `memory` and, unless it is pinned, `max_batch`, from the rest.
  void fit_memory();
};

/// An engine's limit on a device.
Count budget_on(const Device& device, const Software& software, Budget budget);

}  // namespace xhs::runtime::serving
