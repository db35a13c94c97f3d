#include "runtime/workloads/serving/pricer.h"

#include <numeric>

#include "runtime/workloads/training/layer.h"

namespace xhs::runtime::serving {
namespace {

constexpr double kWide = 2;  ///< bytes of an activation, an embedding or a weight of the head

double key_heads(const Model& model, Count tp) { return std::max(1.0, ratio(model.kv_heads, tp)); }

/// The layers of the fullest stage, as a share of all.
double stage_share(const Model& model, const Layout& layout) {
  return ratio(ceil_div(model.layers, layout.pp), model.layers);
}

void add_model(const Service& service, const Model& model, const Layout& layout, Footprint& into) {
  const double share = stage_share(model, layout);
  const Count ep = model.experts > 0 ? layout.ep : 1;
  const LayerWeights layer =
      layer_weights(model, {.tp = layout.tp, .ep = ep, .etp = std::max<Count>(1, layout.tp / ep)});
  const double ends = layout.pp > 1 || model.tied_embeddings ? 1 : 2;
  into.weights +=
      Bytes{share * real(model.layers) * (layer.dense + layer.expert) * bytes_of(service.weights) +
            ends * model.embedding_weights() / real(layout.tp) * std::max(kWide, bytes_of(service.weights))};
  const double width = model.cache_width(key_heads(model, layout.tp));
  into.token += Bytes{share * cached_layers(model, service.lengths.context) * width * bytes_of(service.kv_cache)};
}

/// In each replica, the groups of `size` devices that lie `stride` apart.
std::unique_ptr<Communicator> connect(Machine& machine, std::span<const int> devices, Count size, Count stride) {
  if (size == 1) return nullptr;
  std::vector<Group> groups;
  for (Count block = 0; block < count_of(devices); block += size * stride) {
    for (Count lane = 0; lane < stride; ++lane) {
      Group& group = groups.emplace_back(size);
      for (Count i = 0; i < size; ++i) group[i] = devices[block + lane + i * stride];
    }
  }
  return std::make_unique<Communicator>(machine.builder(), std::move(groups));
}

}  // namespace

double Cost::total() const { return std::accumulate(parts.begin(), parts.end(), 0.0); }

Footprint footprint(const Service& service, const Layout& layout, Bytes capacity) {
  Footprint memory{.workspace = service.software.workspace, .usable = capacity * service.software.usable_memory};
  add_model(service, service.model, layout, memory);
  if (service.draft && service.draft_tokens > 0) add_model(service, *service.draft, layout, memory);
  return memory;
}

Pricer::Pricer(const Service& service, const Layout& layout, Machine& machine, const Device& device,
               std::span<const int> devices)
    : service_(service),
      layout_(layout),
      rated_(device),
      wide_(low_precision(service.activations) ? wide_type(rated_, service.activations) : service.activations),
      tensor_(connect(machine, devices, layout.tp, 1)),
      expert_(connect(machine, devices, layout.attention_dp() > 1 ? layout.ep : 1, 1)),
      pipeline_(connect(machine, devices, layout.pp, layout.stage_width())) {
  reprice();
}

void Pricer::reprice() {
  const Software& software = service_.software;
  device_ = rated_;
  Calibration& calibration = device_.calibration;
  calibration.memory_efficiency *= software.memory_speed;
  if (software.peer_to_peer) calibration.host_crowding = 0;
  memory_ = footprint(service_, layout_, device_.capacity);
  layers_.clear();
  experts_.clear();
  for (Curve<double>* curve : {&head_, &decode_, &prefill_, &drafting_}) curve->clear();
}

double Pricer::capacity() const {
  const double page = real(service_.software.block_tokens);
  return tolerant_floor((memory_.tokens() - real(service_.shared_prefix)) / page) * page * real(layout_.attention_dp());
}

Time Pricer::linear(double rows, double in, double out, double batch, double speed) const {
  const Software& software = service_.software;
  const Dtype type = service_.activations;
  return gemm_time(
      device_, {rows, out, in, type, batch, service_.weights},
      speed * device_.calibration.sustained * software.gemm_speed * (low_precision(type) ? software.narrow_speed : 1),
      software.quantize_share);
}

Time Pricer::elementwise(double elements, double kernels) const {
  return service_.software.elementwise_passes * traffic_time(rated_, Bytes{elements * kWide}, kernels);
}

Time Pricer::mlp(const Model& model, double rows, double width, double batch, double speed) const {
  const double matrices = model.gated ? 2 : 1;
  const double hidden = real(model.hidden);
  return linear(rows, hidden, matrices * width, batch, speed) + linear(rows, width, hidden, batch, speed) +
         elementwise((matrices + 1) * rows * width * batch, 1);
}

Time Pricer::exchange(Communicator* group, Collective op, Bytes size) const {
  if (group == nullptr) return {};
  const Time fixed = group->price(op, Bytes{1}, device_.calibration).time;
  return fixed * service_.software.collective_latency +
         (group->price(op, size, device_.calibration).time - fixed) / service_.software.collective_speed;
}

/// All that a lane's tokens decide, but for attention itself and the routed experts.
Cost Pricer::layers(const Model& model, double tokens) const {
  const double tp = real(layout_.tp);
  const double hidden = real(model.hidden);
  const double heads = real(model.heads) / tp;
  const double queries = heads * real(model.key_dim());
  const double values = heads * real(model.value_dim());
  const double sparse = ratio(model.expert_layers(), model.layers);
  Time time =
      linear(tokens, values, hidden) +
      elementwise(8 * tokens * hidden + 2 * tokens * (heads + key_heads(model, layout_.tp)) * real(model.key_dim()), 3);
  if (const std::optional<LatentAttention>& latent = model.latent) {
    time += linear(tokens, hidden, real(latent->q_rank + latent->kv_rank + latent->rope_dim)) +
            linear(tokens, latent->q_rank > 0 ? real(latent->q_rank) : hidden, queries) +
            linear(tokens, real(latent->kv_rank), heads * real(latent->nope_dim) + values);
  } else {
    time += linear(tokens, hidden, queries + 2 * key_heads(model, layout_.tp) * real(model.head_dim));
  }
  for (const auto& [share, width] : {std::pair(1 - sparse, real(model.ffn) / tp),
                                     std::pair(sparse, real(model.shared_experts * model.expert_ffn) / tp)}) {
    if (share > 0 && width > 0) time += share * mlp(model, tokens, width, 1, 1);
  }
  const Bytes activations{tokens * hidden * kWide};
  Cost cost;
  cost.parts[Cost::Linear] = real(model.layers) * time.value;
  cost.parts[Cost::Communication] =
      (2 * real(model.layers) * exchange(tensor_.get(), Collective::AllReduce, activations) +
       real(layout_.pp - 1) * exchange(pipeline_.get(), Collective::SendRecv, activations / real(layout_.tp)))
          .value;
  return cost;
}

/// Only the experts that some token visits are read. `tokens` are those of each copy of attention.
Cost Pricer::experts(const Model& model, double tokens) const {
  const double hidden = real(model.hidden);
  const double all = tokens * real(layout_.attention_dp());
  const double copies = all * real(model.top_k) / real(layout_.ep) * (layout_.ep > 1 ? service_.imbalance : 1);
  const double visited =
      std::max(1.0, ratio(model.experts, layout_.ep) * (1 - std::pow(1 - ratio(model.top_k, model.experts), all)));
  const double rows = std::max(1.0, copies / visited);
  const double width = real(model.expert_ffn) / real(std::max<Count>(1, layout_.tp / layout_.ep));
  const Software& software = service_.software;
  const Time time = mlp(model, rows, width, visited, software.expert_speed) +
                    gemm_time(device_, {tokens, real(model.experts), hidden, wide_}) +
                    software.routing_passes * traffic_time(rated_, Bytes{4 * copies * hidden * kWide}, 6);
  const Time sent = exchange(expert_.get(), Collective::AllToAll,
                             Bytes{copies * hidden * std::max(1.0, bytes_of(service_.activations))}) +
                    exchange(expert_.get(), Collective::AllToAll, Bytes{copies * hidden * kWide});
  Cost cost;
  cost.parts[Cost::Linear] = time.value;
  cost.parts[Cost::Communication] = (sent - std::min(software.ep_overlap * sent, time)).value;
  return cost * real(model.expert_layers());
}

Time Pricer::head(const Model& model, double rows) const {
  const double vocab = ratio(model.vocab, layout_.tp);
  return gemm_time(device_, {rows, vocab, real(model.hidden), wide_},
                   device_.calibration.sustained * service_.software.gemm_speed) +
         elementwise(4 * rows * vocab, 2);
}

/// Latent attention absorbs its projections into the queries, so that all heads share one cached vector as key and
/// value (DeepSeek-V2, 2024).
Time Pricer::decode_attention(const Model& model, double batch, double context, double queries) const {
  const double heads = ratio(model.heads, layout_.tp) * queries;
  const auto layer = [&](double keys) {
    Attention kernel = ops::decode_attention(batch, keys, heads, key_heads(model, layout_.tp), real(model.head_dim),
                                             service_.kv_cache);
    if (const std::optional<LatentAttention>& latent = model.latent) {
      kernel.kv_heads = 1;
      kernel.key_dim = real(latent->kv_rank + latent->rope_dim);
      kernel.value_dim = real(latent->kv_rank);
      kernel.stored_keys = keys * kernel.key_dim / (kernel.key_dim + kernel.value_dim);
    }
    const double grouping =
        1 + service_.software.grouping_cost * (std::min(8.0, kernel.heads / queries / kernel.kv_heads) - 1);
    return std::max(attention_time(rated_, kernel) * grouping / service_.software.decode_speed,
                    kernel.bytes() / rated_.bandwidth);
  };
  const double windowed = real(model.windowed_layers());
  return (real(model.layers) - windowed) * layer(context) +
         (windowed > 0 ? windowed * layer(std::min(context, real(model.sliding_window))) : Time{});
}

Time Pricer::prefill_attention(double queries, double keys) const {
  const Model& model = service_.model;
  const double heads = ratio(model.heads, layout_.tp);
  const auto layer = [&](double seen) {
    return attention_time(
        rated_,
        {1, std::max(2.0, queries), seen, std::min(2 * seen, seen + queries / 2), heads,
         model.latent ? heads : key_heads(model, layout_.tp), real(model.key_dim()), real(model.value_dim()), wide_},
        rated_.calibration.sustained * service_.software.attention_speed);
  };
  const double windowed = real(model.windowed_layers());
  return (real(model.layers) - windowed) * layer(keys) +
         (windowed > 0 ? windowed * layer(std::min(keys, real(model.sliding_window))) : Time{});
}

Time Pricer::drafting(double batch, double context) const {
  const Model& model = service_.draft ? *service_.draft : service_.model;
  const double body = layers(model, batch).total() + (model.experts > 0 ? experts(model, batch).total() : 0) +
                      decode_attention(model, batch, context, 1).value;
  return real(service_.draft_tokens) * (Time{body / (service_.draft ? 1 : real(model.layers))} + head(model, batch));
}

Cost Pricer::iteration(const Batch& batch) {
  const Model& model = service_.model;
  const double checked = real(service_.draft_tokens + 1);
  const double tokens = batch.decodes * checked + batch.tokens;
  Cost cost = layers_.at(tokens, [&](double x) { return layers(model, x); });
  if (model.experts > 0)
    cost =
        cost + experts_.at(tokens * (layout_.pp > 1 ? 1 : batch.evenness), [&](double x) { return experts(model, x); });
  if (batch.decodes > 0) {
    cost.parts[Cost::DecodeAttention] = decode_.at(
        batch.decodes, batch.context, [&](double x, double y) { return decode_attention(model, x, y, checked).value; });
  }
  if (batch.tokens > 0) {
    cost.parts[Cost::PrefillAttention] = prefill_.at(batch.tokens, batch.pairs / batch.tokens,
                                                     [&](double x, double y) { return prefill_attention(x, y).value; });
  }
  // Once there is a batch for every stage, the fullest stage sets the pace.
  if (layout_.pp > 1) cost = cost * (stage_share(model, layout_) * real(layout_.pp));
  cost.parts[Cost::Linear] +=
      head_.at(batch.decodes * checked + batch.chunks, [&](double x) { return head(model, x).value; });
  if (batch.decodes > 0 && service_.draft_tokens > 0)
    cost.parts[Cost::Drafting] =
        drafting_.at(batch.decodes, batch.context, [&](double x, double y) { return drafting(x, y).value; });
  const Time host = real(model.layers) * service_.software.launch_overhead +
                    real(layout_.pp) * (service_.software.iteration_overhead +
                                        service_.software.request_overhead * (batch.decodes + batch.chunks));
  cost.parts[Cost::Host] = host.value;
  return cost;
}

}  // namespace xhs::runtime::serving
