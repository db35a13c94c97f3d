// The search for a fleet on devices of one kind: closed forms rank the plans, and simulation confirms the best.
#pragma once

#include <vector>

#include "runtime/workloads/serving/fleet.h"

namespace xhs::runtime::serving {

/// Devices for one fleet, in the system's order, and what may be built on them.
struct PlanSpace {
  std::vector<int> main_devices;
  std::vector<int> prefill_devices;  ///< they may be among `main_devices`
  ServingChoices choices;
};

/// A fleet at the load that it would run at.
struct OperatingPoint {
  Fleet fleet;
  OfferedLoad load;
  Metrics metrics;
  Bottleneck limit = Bottleneck::Load;  ///< what keeps it from carrying more
};

/// How far the slower percentile lies past its limit, as a factor; at most 1 if both are met.
double lateness(const Service& service, const Metrics& metrics);

class Planner {
 public:
  /// Throws `plan` or `out-of-memory`, placed in `workload`, if nothing can be built.
  Planner(const Service& service, Machine& machine, PlanSpace space, const ServingWorkload& workload);

  /// By closed forms, the best first. An empty load asks for the most that meets the limits.
  std::vector<OperatingPoint> rank(const OfferedLoad& load);
  /// Simulates the first `count` of each kind of fleet, and more while none meets the limits. The best first.
  std::vector<OperatingPoint> confirm(const std::vector<OperatingPoint>& ranked, const OfferedLoad& load,
                                      Count count) const;
  Count priced() const { return priced_; }

 private:
  std::vector<Pool> pools(const std::vector<int>& devices, const PoolChoices& choices, bool prompts_only);
  std::optional<Pool> make_pool(const Layout& layout, std::vector<int> devices, const PoolChoices& choices,
                                bool prompts_only);
  void add_pairs();
  std::optional<Fleet> place_pair(Pool prefill, Pool decode, Count senders, Count receivers);
  void note_shortage(const Layout& layout, const Footprint& memory, Count requests, double tokens, const Device& device,
                     const PoolChoices& choices);
  OperatingPoint estimate(const Fleet& fleet, const OfferedLoad& load) const;
  void sort(std::vector<OperatingPoint>& points, const OfferedLoad& load) const;

  const Service& service_;
  Machine& machine_;
  PlanSpace space_;
  const ServingWorkload& workload_;
  /// By the width of a replica, and the number, the first and the last of the devices.
  std::map<std::array<Count, 4>, Group> samples_;
  std::vector<Fleet> fleets_;
  Count priced_ = 0;
  std::optional<Diagnostic> shortage_;
  std::optional<Diagnostic> flaw_;
};

/// The layouts that the choices allow on so many devices. If there is none, `why` says why.
std::vector<Layout> layouts(const Service& service, const PoolChoices& choices, Count devices,
                            std::optional<Flaw>& why);

/// A flaw of one of the workload's pools.
Diagnostic pool_fault(const ServingWorkload& workload, const PoolChoices& pool, const Flaw& flaw);

/// The most requests that the engine and the cache allow a replica.
Count free_batch(const Pool& pool, bool prompts_only);
/// What binds a fleet that no latency limit does.
Bottleneck capacity_limit(const Fleet& fleet);
/// The largest closed loop worth offering, for each replica of the main pool.
double fullest_loop(const Fleet& fleet);
inline bool asks_for_most(const OfferedLoad& load) { return load.concurrency == 0 && load.rate == Rate{}; }

}  // namespace xhs::runtime::serving
