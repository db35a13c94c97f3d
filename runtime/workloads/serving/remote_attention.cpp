#include "runtime/workloads/serving/remote_attention.h"

namespace xhs::runtime::serving {
namespace {

struct Queries {
  double layers = 0;
  double width = 0;  ///< of one token, summed over them; the answers are taken to be as wide
};

/// A latent layer's queries are taken up into its latent space before they attend.
Queries queries_of(const Model& model) {
  const auto absorbed = [](const LatentAttention& latent, Count heads) {
    return real(heads * (latent.kv_rank + latent.rope_dim));
  };
  if (model.stack.empty()) {
    const double each = model.latent ? absorbed(*model.latent, model.heads) : real(model.heads * model.head_dim);
    return {real(model.layers), real(model.layers) * each};
  }
  Queries queries;
  for (const ModelBlock& block : model.stack) {
    if (is_feed_forward(block)) continue;
    const auto* latent = std::get_if<LatentAttention>(&block);
    const auto* grouped = std::get_if<GroupedQueryAttention>(&block);
    queries.layers += 1;
    queries.width += latent != nullptr ? absorbed(*latent, latent->heads)
                                       : real(grouped != nullptr ? grouped->heads * grouped->head_dim : model.hidden);
  }
  return queries;
}

}  // namespace

RemoteAttention::Iteration RemoteAttention::iteration(IterationPricer& weights, const Batch& batch, Bytes token) const {
  constexpr Count kMostMicroBatches = 4;
  constexpr Bytes kActivation{2};
  const Layout& layout = weights.layout();
  const Service& service = weights.service();
  const Queries queries = queries_of(service.model);
  const Bytes query = queries.width * kActivation / real(layout.tp);
  const Bytes new_cache = real(layout.pp) * token;
  std::optional<Iteration> best;
  for (Count count = 1; count <= kMostMicroBatches && (count == 1 || real(count) <= batch.decodes); ++count) {
    const double parts = real(count);
    const Batch micro{batch.decodes / parts, batch.context,       batch.chunks / parts,
                      batch.tokens / parts,  batch.pairs / parts, batch.evenness};
    Cost cost = weights.iteration(micro);
    cost.parts[kDecodeAttention] = {};
    const Time host = std::exchange(cost.parts[kHost], {});
    // Its requests are dealt among a device's parts. Where one has less than a request, they divide its context.
    const double requests = micro.decodes / each;
    const Time attending = micro.decodes > 0
                               ? pricer->attention_of(std::max(1.0, requests), batch.context * std::min(1.0, requests))
                               : Time{};
    const double checked = micro.decodes * real(service.draft_tokens + 1);
    const Time outward = (checked * query + (checked + micro.tokens) * new_cache) / link;
    const Time round_trip =
        outward + checked * query / link + (micro.decodes > 0 ? 2 * queries.layers * latency : Time{});
    const Time whole =
        std::max(parts * std::max({cost.total(), attending, outward}), cost.total() + attending + round_trip);
    cost = cost * parts;
    const Time waiting = whole - cost.total();
    const Time for_attention = waiting * (attending / (attending + round_trip));
    cost.parts[kDecodeAttention] = for_attention;
    cost.parts[kCommunication] += waiting - for_attention;
    cost.parts[kHost] = count == 1 ? host : best->cost.parts[kHost];
    if (!best || !at_most(best->cost.total().value, cost.total().value)) best = {cost, count};
  }
  return best.value();
}

RemoteAttention attach_attention(Machine& machine, std::span<const int> pool, std::vector<int> remote) {
  const Count pairs = std::max(count_of(pool), count_of(remote));
  for (Count pair = 0; pair < pairs; ++pair)
    machine.builder().send(pool[pair * count_of(pool) / pairs], remote[pair * count_of(remote) / pairs],
                           ratio(count_of(pool), pairs));
  const Traffic traffic = machine.builder().finish();
  const Calibration& calibration = machine.device(pool.front()).calibration;
  const double each = ratio(count_of(remote), count_of(pool));
  return {.devices = std::move(remote),
          .each = each,
          .link = Bytes{1} / traffic.transfer_time(Bytes{1}, calibration),
          .latency = calibration.collective_overhead + traffic.step_time(calibration)};
}

}  // namespace xhs::runtime::serving
