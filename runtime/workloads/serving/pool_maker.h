// Builds every pool that a plan's choices allow on some devices.
#pragma once

#include "runtime/workloads/serving/pool.h"

namespace xhs::runtime::serving {

/// Devices for one pool, and what may be built on them.
struct PoolSpace {
  std::vector<int> devices;
  std::shared_ptr<const Service> service;
  const PoolChoices* choices = nullptr;
  bool prompts_only = false;
  bool unequal_stages = false;  ///< the devices are of several kinds, and each replica has stages of each
  bool answers_only = false;
};

/// Pools share what they have priced, so one maker serves all of a workload's searches.
class PoolMaker {
 public:
  PoolMaker(Machine& machine, const ServingWorkload& workload)
      : machine_(machine), workload_(workload), groups_(machine) {}

  Machine& machine() const { return machine_; }
  const ServingWorkload& workload() const { return workload_; }

  /// Each with all the replicas that fit, at its software's budget unless the plan lists some. Where there is none,
  /// `why` says what came nearest, unless it already holds a nearer miss.
  std::vector<Pool> pools(const PoolSpace& space, std::optional<Diagnostic>& why);
  /// The same pool at the other budgets that are worth trying; none if the plan or the software pins its budget.
  std::vector<Pool> at_other_budgets(const Pool& pool, const PoolChoices& choices) const;

 private:
  std::shared_ptr<IterationPricer> pricer_of(const PoolSpace& space, const Layout& layout,
                                             std::span<const int> devices);
  std::shared_ptr<BlockTimes> blocks_on(const PoolSpace& space, const Device& device);
  std::optional<RemoteAttention> remote_attention(const PoolSpace& space);
  Diagnostic shortage(const Pool& pool) const;

  Machine& machine_;
  const ServingWorkload& workload_;
  GroupCache groups_;
  /// By the width of a replica, and the number, the first and the last of the devices.
  std::map<std::array<Count, 4>, Group> samples_;
  std::map<std::pair<const Service*, const Device*>, std::shared_ptr<BlockTimes>> blocks_;
  std::map<std::tuple<const Service*, const Group*, Layout, DispatchChoices, bool>, std::shared_ptr<IterationPricer>>
      pricers_;
};

/// Those of `attention_on`; empty if it is left out. Throws a Failure.
Group attention_devices(Machine& machine, const ServingWorkload& workload, const Service& service);

/// With only its first replicas.
Pool with_replicas(Pool pool, Count count);

}  // namespace xhs::runtime::serving
