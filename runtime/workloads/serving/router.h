// Which replica of a pool gets a request.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "runtime/workloads/serving/replica.h"

namespace xhs::runtime::serving {

class Router {
 public:
  /// For `count` replicas from the `first`.
  Router(std::optional<RouterPolicy> policy, Count first, Count count)
      : policy_(policy), first_(static_cast<int>(first)), count_(count) {}

  int first() const { return first_; }
  Count count() const { return count_; }
  /// Both lists are of all pools. `outstanding` has the requests that were routed to a replica and have not left.
  int route(const Query& query, std::span<const Replica> replicas, std::span<const Count> outstanding);

 private:
  /// The cheapest of the next so many. Ties go round.
  template <class Cost>
  int cheapest(Count choices, Cost cost) const;
  int home_of(const Query& query) const;

  std::optional<RouterPolicy> policy_;
  int first_;
  Count count_;
  Count next_ = 0;
  llvm::DenseMap<Hash, int> homes_;  ///< by the last whole block of each prompt of a trace
};

}  // namespace xhs::runtime::serving
