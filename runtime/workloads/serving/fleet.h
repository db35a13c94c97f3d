// Replicas that serve requests together, the load that they are offered, and what comes of it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/workloads/serving/pool.h"

namespace xhs::runtime::serving {

using TimePerByte = decltype(Time{} / Bytes{});

/// The routes from a prefill pool to a decode pool. Equal cells of a large fleet advance in step, so one
/// cell is simulated, and each of its flows loads the links of all.
struct KvTransfer {
  Count cells = 1;
  std::vector<Load> loads;  ///< by sender and receiver in a cell, for a byte of a request's cache
  std::vector<Time> latencies;
  std::vector<GraphLink> links;
  TimePerByte alone;     ///< for one request on an idle network
  TimePerByte together;  ///< and for all of the fleet's requests, when all pairs send
};

inline constexpr Count kRouterChoices = 8;  ///< replicas that a router looks at
inline constexpr Count kLargestCell = 32;   ///< replicas, where the search chooses their numbers

struct Fleet {
  Pool main;  ///< decodes, and prefills too unless there is a `prefill`
  std::optional<Pool> prefill;
  std::shared_ptr<const KvTransfer> kv_transfer;

  const Pool& reading() const { return prefill ? *prefill : main; }
  /// Of a prompt of so many tokens, on its way between the pools.
  Bytes cache_of(double tokens) const { return kept_bytes(main.pricer->blocks(), tokens, 1); }
  std::vector<int> devices() const;
};

std::shared_ptr<const KvTransfer> connect_pools(Machine& machine, const Pool& prefill, const Pool& decode,
                                                Links links = Links::Own);

/// For a byte of a request's cache from each replica of the prefill pool.
Traffic caches_at_once(Machine& machine, const Pool& prefill, const Pool& decode);

/// A closed loop, or arrivals.
struct OfferedLoad {
  Count concurrency = 0;
  Rate rate;                       ///< of requests
  bool recorded = false;           ///< the arrivals are the log's, rescaled to give `rate`
  double share = 1;                ///< of the log's requests
  Count most = 0;                  ///< ends the log early, if it is not 0
  Count samples = 0;               ///< in place of the service's, if it is not 0
  Count count = 0;                 ///< the requests of a finite run; 0 for a steady state, or for a log
  bool first_tokens_only = false;  ///< each request ends with its first token, to try a prefill pool alone
  bool gives_up = false;           ///< the run ends once it is sure to break a limit

  bool is_finite() const { return recorded || count > 0; }
};

/// It leaves the load to the search. A finite run of that kind has all of its requests at once.
inline bool asks_for_most(const OfferedLoad& load) { return load.concurrency == 0 && load.rate == Rate{}; }
inline bool arrives_at_random(const OfferedLoad& load) { return load.rate > Rate{} && !load.recorded; }

struct Metrics {
  Time ttft;
  Time tpot;
  Time ttft_p99;
  Time tpot_p99;
  Time ttft_p50, ttft_p90, tpot_p50, tpot_p90;
  Time itl, itl_p50, itl_p90, itl_p99;
  Time mean_latency, latency_p50, latency_p90, latency_p99;
  double within_limits = 1;
  Rate requests_per_s;
  Rate tokens_per_s;
  double input = 0;  ///< the mean tokens of a prompt
  double in_flight = 0;
  double hit_rate = 0;
  Time transfer;           ///< the mean of a KV transfer
  double preemptions = 0;  ///< for each request
  Time span;               ///< of a finite run, until its last answer
  bool overloaded = false;
  bool queue_grew = false;  ///< in a finite run
  Count work = 0;           ///< the requests that were simulated for it
  Count samples = 0;
  Count warm_up = 0;
  Bytes peak_cache;  ///< on a device of the main pool
  Bytes peak_memory;
  Shares busy;  ///< of the main pool
  Shares prefill_busy;

  void delay_first_token(Time delay) {
    for (Time* time : {&ttft, &ttft_p50, &ttft_p90, &ttft_p99, &mean_latency, &latency_p50, &latency_p90, &latency_p99})
      *time += delay;
  }
  /// Of a request with so many tokens in its answer.
  Time latency(double output_tokens) const { return ttft + (output_tokens - 1) * tpot; }
};

}  // namespace xhs::runtime::serving
