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

/// The ways from a prefill pool to a decode pool. Equal cells of a large fleet advance in step, so one
/// cell is simulated, and each of its flows loads the links of all.
struct KvTransfer {
  Count cells = 1;
  std::vector<Load> loads;  ///< by sender and receiver in a cell, for a byte of a request's cache
  std::vector<double> latencies;
  std::vector<double> capacities;
  double alone = 0;     ///< seconds a byte, for one request on an idle network
  double together = 0;  ///< and for all of the fleet's requests, when all pairs send
};

inline constexpr Count kLargestCell = 32;  ///< replicas, where the search chooses their numbers

struct Fleet {
  Pool main;  ///< decodes, and prefills too unless there is a `prefill`
  std::optional<Pool> prefill;
  std::shared_ptr<const KvTransfer> kv_transfer;
};

std::shared_ptr<const KvTransfer> connect_pools(Machine& machine, const Pool& prefill, const Pool& decode);

/// A closed loop, or arrivals.
struct OfferedLoad {
  Count concurrency = 0;
  double rate = 0;        ///< requests a second
  bool recorded = false;  ///< the arrivals are the log's, rescaled to give `rate`
  double share = 1;       ///< of the log's requests
  Count most = 0;         ///< ends the log early, if it is not 0
  Count samples = 0;      ///< in place of the service's, if it is not 0
};

struct Metrics {
  double ttft = 0;
  double tpot = 0;
  double ttft_p99 = 0;
  double tpot_p99 = 0;
  double requests_per_s = 0;
  double tokens_per_s = 0;
  double in_flight = 0;
  double hit_rate = 0;
  double transfer = 0;     ///< mean seconds of a KV transfer
  double preemptions = 0;  ///< for each request
  double span = 0;         ///< of a replayed log, until its last answer
  bool overloaded = false;
  Count samples = 0;
  Count warm_up = 0;
  Bytes peak_cache;  ///< on a device of the main pool
  Bytes peak_memory;
  Cost busy;  ///< shares of the main pool's time
  Cost prefill_busy;
};

}  // namespace xhs::runtime::serving
