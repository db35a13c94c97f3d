// A fleet under load, request by request, as a driver of the event engine. Replicas' iterations are timers, and KV
// transfers are flows. The collectives inside a replica are part of an iteration's price, and meet other jobs in
// traffic.h.
#pragma once

#include <deque>
#include <vector>

#include "runtime/simulator/cluster.h"
#include "runtime/simulator/engine.h"
#include "runtime/workloads/serving/arrivals.h"
#include "runtime/workloads/serving/fleet.h"
#include "runtime/workloads/serving/measured.h"
#include "runtime/workloads/serving/router.h"

namespace xhs::runtime::serving {

/// Counts that must balance, kept apart from each other so that tests can compare them.
struct Audit {
  Count requests = 0;
  Count completions = 0;
  Count tokens_asked = 0;
  Count tokens_generated = 0;
  Count prompt_tokens = 0;  ///< less those found in a cache
  Count tokens_prefilled = 0;
  Count chunks = 0;
  Count preemptions = 0;
  Count pages_left = 0;
  double fullest = 0;  ///< the largest share of a cache that was in use
  Time lifetimes;      ///< their sum
  Time occupancy;      ///< requests in flight, integrated over time
};

/// The replicas of a fleet that are simulated, and their part of its load.
struct FleetSample {
  Count decoders = 0;
  Count prefillers = 0;
  OfferedLoad load;
  double in_flight = 0;  ///< about so many requests, where they arrive at random
};

/// Every replica, as a cluster with other drivers needs. The pools must have been connected with `Links::Shared`.
FleetSample whole_fleet(const Fleet& fleet, const OfferedLoad& load);

class FleetDriver final : public Driver {
 public:
  /// The fleet must outlive it. `timeline` is filled if it is given.
  FleetDriver(const Fleet& fleet, const FleetSample& sample, Timeline* timeline = nullptr);

  // Once the cluster has run.
  Metrics metrics();
  Audit audit() const;

  void start(Tenancy tenancy) override;
  void flow_finished(int errand, int bottleneck) override;
  void timer_expired(int tag) override;

 private:
  /// What each pool's replicas had spent their time on.
  struct Snapshot {
    Time time;
    Cost decoders;
    Cost prefillers;
  };
  /// A request that a timer will hand to a replica, or whose cache is on its way to one.
  struct Errand {
    Query* query = nullptr;
    int replica = 0;
  };
  /// What tells a queue that grew all along from one burst.
  struct Backlog {
    Time last_arrival;
    Time first_wait;
    Time last_wait;
    Time longest_prefill;

    bool grew() const;
  };

  int replica_count() const { return static_cast<int>(replicas_.size()); }
  bool decodes(int replica) const { return replica < prefillers_.first(); }
  /// Where a request's KV transfer is among those of KvTransfer.
  std::size_t pair_of(const Query& query) const;
  bool feeding() const;
  Snapshot snapshot() const;

  void tick();
  void start_replicas();
  void await_arrival();
  int route(Router& router, const Query& query);
  void submit(int replica, Query& query);
  void arrive();
  void end_iterations(int replica);
  void record_span(int replica);
  int open_errand(Query& query, int replica);
  void end_errand(int errand);
  Bytes cache_of(const Query& query);
  void send_cache(Query& query, int sender);
  void hand_over(Query& query);
  void complete(Query& query);
  void add_memory(Metrics& metrics) const;

  const Fleet& fleet_;
  const Service& service_;
  OfferedLoad load_;
  Timeline* timeline_;
  Tenancy cluster_;
  std::span<const Load> transfer_loads_;
  Time now_;  ///< of its own latest event

  Arrivals arrivals_;
  Router decoders_;
  Router prefillers_;
  std::optional<PrefixCache> store_;
  std::vector<Replica> replicas_;
  std::vector<Count> outstanding_;    ///< by replica: the requests routed to it that have not left
  std::vector<Time> wake_at_;         ///< by replica: its one timer that still counts
  std::vector<Time> front_end_free_;  ///< by replica
  std::vector<int> touched_;          ///< replicas that may have iterations to start

  std::deque<Query> queries_;
  std::vector<Query*> free_queries_;
  std::vector<Query*> left_;
  std::vector<Errand> errands_;
  std::vector<int> free_errands_;
  std::pair<Count, Bytes> latest_cache_{-1, {}};  ///< a prompt's tokens, and their size

  Measured measured_;
  bool given_up_ = false;
  Backlog backlog_;
  Snapshot opened_;
  Snapshot closed_;
  Audit audit_;
};

}  // namespace xhs::runtime::serving
