#include "runtime/workloads/training/work.h"

#include <optional>

namespace xhs::runtime {
namespace {

using ops::Axis;
using ops::Purpose;

bool accumulates(const ops::Node& node) { return node.phase == ops::Phase::WeightGradient; }
bool is_sorting(const ops::Node& node) {
  return node.purpose == Purpose::Routing && std::holds_alternative<ops::Elementwise>(node.op);
}

/// Zero for a kernel that is quicker to price than to look up. Each figure is mixed by itself, so that the processor
/// works on all at once.
Hash hash_of(const ops::Node& node) {
  const auto purpose = static_cast<Hash>(node.purpose) + (accumulates(node) ? 32 : 0);
  if (const Gemm* gemm = ops::products_of(node.op))
    return mix_real(purpose, gemm->m) + mix_real(16, gemm->n) + mix_real(17, gemm->k) + mix_real(18, gemm->batch);
  if (const auto* attention = std::get_if<Attention>(&node.op)) {
    return mix_real(19, attention->batch) + mix_real(20, attention->queries) + mix_real(21, attention->keys) +
           mix_real(attention->backward ? 22 : 23, attention->heads);
  }
  return 0;
}

/// Equal collectives from `first` on are counted together. Returns its place.
int add_exchange(Exchanges& exchanges, std::size_t first, const Exchange& exchange) {
  const auto same = std::find_if(exchanges.begin() + first, exchanges.end(),
                                 [&](const Exchange& known) { return known.collective == exchange.collective; });
  const auto place = static_cast<int>(same - exchanges.begin());
  if (same == exchanges.end()) {
    exchanges.push_back(exchange);
  } else {
    same->count += exchange.count;
  }
  return place;
}

}  // namespace

Time WorkPricer::fresh_time_of(const ops::Node& node) const {
  const ExpertKernels experts{job_.switches.fused_experts, job_.routing == Balance::Padded};
  const Gemm* products = ops::products_of(node.op);
  // Fused experts apply their activation function as they write their products.
  if (products == nullptr) return experts.fused && node.purpose == Purpose::Expert ? Time{} : nodes_.time(node);
  const Time time =
      std::holds_alternative<ops::GroupedGemm>(node.op) ? nodes_.time_in_training(node, experts) : nodes_.time(node);
  if (!accumulates(node)) return time;
  // With fp16, micro-batches are summed in that type, and the sum is widened once (Megatron-LM's distributed
  // optimizer).
  const double each = job_.precision == Dtype::Fp16 ? bytes_of(Dtype::Fp16) : job_.narrowed(software_.gradient_bytes);
  return nodes_.accumulating(time, Bytes{products->m * products->n * products->batch * each});
}

Time WorkPricer::time_of(const ops::Node& node) {
  const Hash hash = hash_of(node);
  if (hash == 0) return fresh_time_of(node);
  const auto [place, added] = places_.try_emplace(hash >> 1, static_cast<int>(known_.size()));
  if (added) return known_.emplace_back(node.op, node.purpose, accumulates(node), fresh_time_of(node)).time;
  const KnownKernel& known = known_[place->second];
  const bool same = known.op == node.op && known.purpose == node.purpose && known.accumulates == accumulates(node);
  return same ? known.time : fresh_time_of(node);
}

/// A graph holds kernels of fixed shapes, so from the sorting of tokens to their return it needs the rows of each
/// expert to be fixed, or to stay on the device.
Time WorkPricer::launch_time_of(const ops::Node& node, bool any_experts) const {
  const Graphs graphs = job_.switches.cuda_graphs;
  const bool varies = job_.routing != Balance::Padded && (node.purpose == Purpose::Expert || is_sorting(node));
  if (graphs != Graphs::None && (!varies || (graphs == Graphs::Full && job_.switches.fused_experts))) return {};
  constexpr double kRoutingNodes = 3;  // the router, and the sorting each way
  const double launches = launches_of(node.op);
  Time time = launches * software_.layer_overhead / kKernelsOfPlainLayer;
  // HybridEP sorts tokens as it sends them. The others sort them on both sides.
  const double sortings = is_sorting(node) && job_.switches.dispatcher != Dispatcher::HybridEp ? 2 : 1;
  if (node.purpose == Purpose::Routing) time += sortings * software_.routing_overhead / kRoutingNodes;
  const auto* grouped = std::get_if<ops::GroupedGemm>(&node.op);
  if (grouped != nullptr && !job_.switches.fused_experts && !any_experts)
    time += launches * grouped->products.batch * software_.expert_launch;
  return node.count * time;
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
  std::size_t replayed_exchanges = 0;
  // The library's all-to-all needs the rows before it starts. The other dispatchers count them as they go.
  const bool waits_early = job_.switches.dispatcher == Dispatcher::AllToAll;
  for (const ops::Node& node : block.nodes) {
    Pass& pass = node.phase == ops::Phase::Forward ? work.forward : work.backward;
    const Time launch = launch_time_of(node, any_experts);
    pass.launching += launch;
    if (const auto* collective = std::get_if<ops::Collective>(&node.op)) {
      const int place = add_exchange(pass.exchanges, node.phase == ops::Phase::Backward ? replayed_exchanges : 0,
                                     {*collective, node.count, overlap_of(*collective, node.phase)});
      if (node.phase == ops::Phase::Recompute) replayed_exchanges = pass.exchanges.size();
      end_with_exchange(pass.stretches, place, node.count, launch);
      continue;
    }
    const Time time = node.count * (any_experts ? least_time_of(node) : time_of(node));
    const bool goes_forward = node.phase == ops::Phase::Forward || node.phase == ops::Phase::Recompute;
    const bool needs_rows = goes_forward && node.name == (waits_early ? "sort" : "experts_up");
    add_kernel(pass.stretches, time, launch, needs_rows && job_.waits_for_router());
    pass.compute += time;
    if (node.purpose == Purpose::Attention || node.purpose == Purpose::Sequence) pass.attention += time;
    if (node.purpose == Purpose::Expert && node.phase != ops::Phase::Recompute) pass.experts += time;
    if (std::holds_alternative<ops::Elementwise>(node.op)) pass.streaming += time;
    if (node.phase == ops::Phase::Recompute) work.recompute += time;
    if (is_deferrable(node)) work.weight_gradient += time;
  }
  return work;
}

}  // namespace xhs::runtime
