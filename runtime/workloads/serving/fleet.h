// Replicas that serve requests together, the load that they are offered, and what comes of it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/simulator/memory_tier.h"
#include "runtime/workloads/serving/pricer.h"

namespace xhs::runtime::serving {

/// Equal replicas.
struct Pool {
  std::shared_ptr<Pricer> pricer;
  std::vector<int> devices;  ///< replica by replica
  Count max_batch = 0;
  bool pinned_batch = false;
  std::optional<MemoryTier> tier;

  const Layout& layout() const { return pricer->layout(); }
  Count replicas() const { return count_of(devices) / layout().width(); }
};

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

inline constexpr Count kLargestCell = 32;  ///< replicas, where the search chooses their numbers

struct Fleet {
  Pool main;  ///< decodes, and prefills too unless there is a `prefill`
  std::optional<Pool> prefill;
  std::shared_ptr<const KvTransfer> kv_transfer;

  std::vector<int> devices() const;
};

std::shared_ptr<const KvTransfer> connect_pools(Machine& machine, const Pool& prefill, const Pool& decode,
                                                Links links = Links::Own);

/// A closed loop, or arrivals.
struct OfferedLoad {
  Count concurrency = 0;
  Rate rate;              ///< of requests
  bool recorded = false;  ///< the arrivals are the log's, rescaled to give `rate`
  double share = 1;       ///< of the log's requests
  Count most = 0;         ///< ends the log early, if it is not 0
  Count samples = 0;      ///< in place of the service's, if it is not 0
};

inline bool arrives_at_random(const OfferedLoad& load) { return load.concurrency == 0 && !load.recorded; }

struct Metrics {
  Time ttft;
  Time tpot;
  Time ttft_p99;
  Time tpot_p99;
  Rate requests_per_s;
  Rate tokens_per_s;
  double in_flight = 0;
  double hit_rate = 0;
  Time transfer;           ///< the mean of a KV transfer
  double preemptions = 0;  ///< for each request
  Time span;               ///< of a replayed log, until its last answer
  bool overloaded = false;
  Count samples = 0;
  Count warm_up = 0;
  Bytes peak_cache;  ///< on a device of the main pool
  Bytes peak_memory;
  Shares busy;  ///< of the main pool
  Shares prefill_busy;

  /// Of a request with so many tokens in its answer.
  Time latency(double output_tokens) const { return ttft + (output_tokens - 1) * tpot; }
};

}  // namespace xhs::runtime::serving
