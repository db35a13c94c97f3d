#include "runtime/workloads/training/work.h"

#include <optional>

namespace xhs::runtime {
namespace {

using ops::Axis;
using ops::Purpose;

/// The host's work for a layer's backward pass, over that for its forward pass.
constexpr double kBackwardLaunches = 1.5;

/// Zero for a kernel that is quicker to price than to look up. Each figure is mixed by itself, so that the processor
/// works on all at once.
Hash hash_of(const ops::Node& node) {
  const auto purpose = static_cast<Hash>(node.purpose);
  if (const Gemm* gemm = ops::products_of(node.op))
    return mix_real(purpose, gemm->m) + mix_real(16, gemm->n) + mix_real(17, gemm->k) + mix_real(18, gemm->batch);
  if (const auto* attention = std::get_if<Attention>(&node.op)) {
    return mix_real(19, attention->batch) + mix_real(20, attention->queries) + mix_real(21, attention->keys) +
           mix_real(attention->backward ? 22 : 23, attention->heads);
  }
  return 0;
}

/// Equal collectives from `first` on are counted together.
void add_exchange(Exchanges& exchanges, std::size_t first, const Exchange& exchange) {
  const auto same = std::find_if(exchanges.begin() + first, exchanges.end(),
                                 [&](const Exchange& known) { return known.collective == exchange.collective; });
  if (same == exchanges.end()) {
    exchanges.push_back(exchange);
  } else {
    same->count += exchange.count;
  }
}

}  // namespace

Time with_host(Time compute, Time launching) {
  if (launching.value == 0) return compute;
  const double squared = (launching / compute) * (launching / compute);
  return compute * std::sqrt(std::sqrt(1 + squared * squared));
}

Time WorkPricer::time_of(const ops::Node& node) {
  const Hash hash = hash_of(node);
  if (hash == 0) return nodes_.time(node);
  const auto [place, added] = places_.try_emplace(hash >> 1, static_cast<int>(known_.size()));
  if (added) return known_.emplace_back(node.op, node.purpose, nodes_.time(node)).time;
  const KnownKernel& known = known_[place->second];
  return known.op == node.op && known.purpose == node.purpose ? known.time : nodes_.time(node);
}

Time WorkPricer::least_time_of(const ops::Node& node) {
  if (node.purpose != Purpose::Expert && node.purpose != Purpose::Routing) return time_of(node);
  return std::holds_alternative<ops::GroupedGemm>(node.op) ? nodes_.least_time(node) : Time{};
}

double WorkPricer::overlap_of(const ops::Collective& collective, ops::Phase phase) const {
  if (collective.axis == Axis::Context) return software_.cp_overlap;
  if (collective.axis == Axis::Expert) return software_.ep_overlap;
  if (collective.axis != Axis::Tensor) return 0;
  // A forward sum has nothing to run beside; a backward one runs beside the weights' gradient.
  return collective.kind == Collective::AllReduce && phase != ops::Phase::Backward ? 0 : software_.tp_overlap;
}

BlockWork WorkPricer::price(const ops::Block& block, bool any_experts) {
  BlockWork work;
  double sublayers = 0;
  bool routes = false;
  bool replays_layer = false;
  std::size_t replayed_exchanges = 0;
  for (const ops::Node& node : block.nodes) {
    Pass& pass = node.phase == ops::Phase::Forward ? work.forward : work.backward;
    if (const auto* collective = std::get_if<ops::Collective>(&node.op)) {
      add_exchange(pass.exchanges, node.phase == ops::Phase::Backward ? replayed_exchanges : 0,
                   {*collective, node.count, overlap_of(*collective, node.phase)});
      if (node.phase == ops::Phase::Recompute) replayed_exchanges = pass.exchanges.size();
      continue;
    }
    const Time time = node.count * (any_experts ? least_time_of(node) : time_of(node));
    pass.compute += time;
    if (node.purpose == Purpose::Attention || node.purpose == Purpose::Sequence) pass.attention += time;
    if (node.purpose == Purpose::Expert && node.phase != ops::Phase::Recompute) pass.experts += time;
    if (node.phase == ops::Phase::Recompute) work.recompute += time;
    if (is_deferrable(node)) work.weight_gradient += time;
    if (node.purpose == Purpose::Residual && node.phase == ops::Phase::Forward) ++sublayers;
    routes |= node.purpose == Purpose::Routing;
    replays_layer |= node.purpose == Purpose::Residual && node.phase == ops::Phase::Recompute;
  }
  work.forward.launching = software_.layer_overhead * (sublayers / 2) + (routes ? software_.routing_overhead : Time{});
  work.backward.launching = work.forward.launching * (kBackwardLaunches + (replays_layer ? 1 : 0));
  return work;
}

}  // namespace xhs::runtime
