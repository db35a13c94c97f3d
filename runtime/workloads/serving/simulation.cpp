#include "runtime/workloads/serving/simulation.h"

#include <algorithm>

#include "runtime/workloads/serving/steady.h"

namespace xhs::runtime::serving {
namespace {

Count simulated_decoders(const Fleet& fleet, const OfferedLoad& load) {
  const Count replicas = fleet.main.replicas();
  if (fleet.prefill) return replicas / fleet.kv_transfer->cells;
  const Service& service = fleet.main.service();
  // Where a run lasts as long as its slowest request, no replica stands for the others.
  if (load.recorded || (service.lengths_vary() && (load.count > 0 || service.static_batches))) return replicas;
  // Nor where a conversation may land on any of them.
  if (service.turns() > 1 && service.routes_blindly()) return replicas;
  // Equal replicas with equal shares of a closed loop do not meet at all.
  const bool equal_shares =
      load.concurrency > 0 && load.concurrency % replicas == 0 && load.count % replicas == 0 && service.log == nullptr;
  return equal_shares ? 1 : std::min(replicas, kSimulatedReplicas);
}

}  // namespace

Metrics simulate(const Fleet& fleet, OfferedLoad load, Audit* audit, Timeline* timeline) {
  constexpr Count kMostClients = 100'000;
  if (load.count > 0 && load.rate == Rate{})
    load.concurrency = load.concurrency > 0 ? std::min(load.concurrency, load.count) : load.count;
  FleetSample sample{.decoders = simulated_decoders(fleet, load),
                     .prefillers = fleet.prefill ? fleet.prefill->replicas() / fleet.kv_transfer->cells : 0,
                     .load = load};
  const double part = ratio(sample.decoders, fleet.main.replicas());
  const Count full_batches = sample.decoders * fleet.main.max_batch;
  const Count clients = std::llround(tolerant_ceil(real(load.concurrency) * part));
  sample.load.rate *= part;
  sample.load.share *= part;
  // Clients beyond those that fill every batch twice over only wait longer.
  sample.load.concurrency = load.count > 0 ? clients : std::min(clients, std::max(kMostClients, 2 * full_batches));
  sample.load.count = std::llround(tolerant_ceil(real(load.count) * part));
  if (arrives_at_random(load) && !load.is_finite() && !load.first_tokens_only)
    sample.in_flight = std::min(steady_under_load(fleet, load).in_flight * part, real(full_batches));

  Cluster cluster(fleet.prefill ? fleet.kv_transfer->links : std::span<const GraphLink>());
  FleetDriver driver(fleet, sample, timeline);
  cluster.add(driver);
  cluster.run();
  if (audit != nullptr) *audit = driver.audit();

  Metrics metrics = driver.metrics();
  const Time queued = real(clients - sample.load.concurrency) / metrics.requests_per_s;
  metrics.delay_first_token(queued);
  const double scale = load.count > 0         ? ratio(load.count, sample.load.count)
                       : load.concurrency > 0 ? ratio(load.concurrency, clients)
                                              : 1 / part;
  if (load.count > 0) metrics.samples = load.count;
  metrics.requests_per_s *= scale;
  metrics.tokens_per_s *= scale;
  metrics.in_flight = load.concurrency > 0 && load.count == 0 ? real(load.concurrency) : metrics.in_flight * scale;
  metrics.busy = metrics.busy * (scale * part);
  metrics.prefill_busy = metrics.prefill_busy * (scale * part);
  return metrics;
}

}  // namespace xhs::runtime::serving
