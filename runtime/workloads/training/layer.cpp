#include "runtime/workloads/training/layer.h"

#include <algorithm>

namespace xhs::runtime {
namespace {

class LayerPricer {
 public:
  LayerPricer(const Job& job, const Plan& plan, const Device& device, GemmTimes& known)
      : known_(known),
        job_(job),
        model_(job.model),
        software_(job.software),
        plan_(plan),
        device_(device),
        tp_(real(plan.tp)),
        hidden_(real(job.model.hidden)),
        tokens_(real(plan.micro_batch) * ratio(job.sequence, plan.cp)),
        heads_(ratio(job.model.heads, plan.tp)),
        kv_heads_(std::max(1.0, ratio(job.model.kv_heads, plan.tp))),
        expert_share_(ratio(job.model.expert_layers(), job.model.layers)),
        wide_(!low_precision(job.precision) ? job.precision : wide_type(device, job.precision)),
        speed_(device.calibration.sustained * job.software.gemm_speed) {}

  LayerWork price() {
    projections();
    attention();
    if (expert_share_ < 1) mlp(tokens_, real(model_.ffn) / tp_, 1, 1 - expert_share_, 1);
    if (expert_share_ > 0) plan_.ep == kAnyExperts ? least_experts() : experts();
    // Two norms, each read and written, and two residual sums of two inputs.
    elementwise(10 * tokens_ * hidden_ / (plan_.sequence_parallel ? tp_ : 1), 4, 1);
    tensor_exchanges();
    work_.selective =
        (software_.flash_attention ? elementwise_ : work_.forward.attention) + software_.selective_share * linear_;

    const double vocab = real(model_.vocab) / tp_;
    // The loss makes three passes over 32-bit logits.
    work_.head = gemm({tokens_, vocab, hidden_, wide_}, speed_) +
                 traffic_time(device_, Bytes{6 * tokens_ * vocab * software_.elementwise_passes}, 3);
    work_.embedding = traffic_time(device_, Bytes{4 * tokens_ * hidden_ * job_.width()}, 2);
    work_.boundary = {tokens_ * hidden_ * job_.width() / tp_};
    return std::move(work_);
  }

 private:
  Time gemm(const Gemm& shape, double speed) {
    // Each figure is mixed by itself, so that the processor works on all at once.
    const Hash key = mix(reinterpret_cast<std::uintptr_t>(&device_), static_cast<Hash>(shape.dtype)) +
                     mix_real(1, shape.m) + mix_real(2, shape.n) + mix_real(3, shape.k) + mix_real(4, shape.batch) +
                     mix_real(6, speed);
    const auto [entry, added] = known_.try_emplace(key >> 1);
    if (added) entry->second = gemm_time(device_, shape, speed, software_.quantize_share);
    return entry->second;
  }

  /// `batch` matrices of `in` x `out` weights, each applied to `rows` rows, in `share` of the layers.
  void linear(double rows, double in, double out, double batch = 1, double share = 1, double speed = 1) {
    const Dtype type = job_.precision;
    speed *= speed_ * (low_precision(type) ? software_.narrow_speed : 1);
    const Time forward = share * gemm({rows, out, in, type, batch}, speed);
    const Time weights = share * gemm({in, out, rows, type, batch}, speed);
    work_.forward.compute += forward;
    work_.backward.compute += share * gemm({rows, in, out, type, batch}, speed) + weights;
    work_.weight_gradient += weights;
    linear_ += forward;
  }

  /// Kernels that only move `elements`. Going backward they also read the gradient.
  void elementwise(double elements, double kernels, double share) {
    const Time forward =
        share * traffic_time(device_, Bytes{elements * job_.width() * software_.elementwise_passes}, kernels);
    work_.forward.compute += forward;
    work_.backward.compute += 1.5 * forward;
    elementwise_ += forward;
  }

  void projections() {
    const double queries = heads_ * real(model_.key_dim());
    const double values = heads_ * real(model_.value_dim());
    if (const std::optional<LatentAttention>& latent = model_.latent) {
      const double rows = tokens_ / (plan_.sequence_parallel ? tp_ : 1);
      linear(rows, hidden_, real(latent->q_rank + latent->kv_rank + latent->rope_dim));
      linear(tokens_, latent->q_rank > 0 ? real(latent->q_rank) : hidden_, queries);
      linear(tokens_, real(latent->kv_rank), heads_ * real(latent->nope_dim) + values);
    } else {
      linear(tokens_, hidden_, queries + 2 * kv_heads_ * real(model_.head_dim));
    }
    linear(tokens_, values, hidden_);
    elementwise(2 * tokens_ * (heads_ + kv_heads_) * real(model_.key_dim()), 1,
                1);  // rotary positions, or the heads' transposes
  }

  void attention() {
    const double batch = real(plan_.micro_batch);
    const double sequence = real(job_.sequence);
    const double queries = tokens_ / batch;
    const double key_dim = real(model_.key_dim());
    const double value_dim = real(model_.value_dim());
    if (software_.flash_attention) {
      // With context parallelism there is a kernel for each shard of the keys. Going backward it computes the scores
      // again, so five products stand against two (Dao, 2023).
      const double shards = real(plan_.cp);
      const Attention shard{batch,     queries, job_.mean_keys() / shards, queries, heads_, kv_heads_, key_dim,
                            value_dim, wide_};
      work_.forward.attention =
          shards * attention_time(device_, shard, device_.calibration.sustained * software_.attention_speed);
      if (software_.attention_ceiling) work_.forward.attention += shards * shard.flops() / *software_.attention_ceiling;
      work_.backward.attention = 2.5 * work_.forward.attention;
    } else {
      // Scores are written, scaled and normalised, dropped out and read: six passes in all, and as many going backward.
      const Time products = gemm({queries, sequence, key_dim, wide_, batch * heads_}, speed_) +
                            gemm({queries, value_dim, sequence, wide_, batch * heads_}, speed_);
      const Time scores = traffic_time(
          device_, Bytes{4.5 * batch * heads_ * queries * sequence * job_.width() * software_.score_passes}, 2);
      work_.forward.attention = products + scores;
      work_.backward.attention = 2 * products + 1.25 * scores;
    }
    work_.forward.compute += work_.forward.attention;
    work_.backward.compute += work_.backward.attention;
    if (plan_.cp == 1) return;
    const Bytes keys{batch * sequence * kv_heads_ * (key_dim + value_dim) * job_.width()};
    exchange({Axis::Context, Collective::AllGather, keys, 1, software_.cp_overlap});
    work_.backward.exchanges.push_back({Axis::Context, Collective::ReduceScatter, keys, 1, software_.cp_overlap});
  }

  void mlp(double rows, double width, double batch, double share, double speed) {
    const double matrices = model_.gated ? 2 : 1;
    linear(rows, hidden_, matrices * width, batch, share, speed);
    linear(rows, width, hidden_, batch, share, speed);
    elementwise((matrices + 1) * rows * width * batch, 1, share);
  }

  void least_experts() {
    const double speed = speed_ * software_.expert_speed * (low_precision(job_.precision) ? software_.narrow_speed : 1);
    const Flops flops{2 * tokens_ / tp_ * real(model_.top_k) * model_.mlp_weights(model_.expert_ffn)};
    const Time forward = expert_share_ * least_gemm_time(device_, flops, job_.precision, speed);
    work_.forward.compute += forward;
    work_.backward.compute += 2 * forward;
  }

  void experts() {
    const double own_tokens = tokens_ / tp_;
    const double routed =
        own_tokens * real(model_.top_k) * (plan_.ep > 1 ? job_.imbalance : 1);  // copies on the busiest device
    const double local = ratio(model_.experts, plan_.ep);
    const double etp = real(plan_.etp);
    mlp(routed * etp / local, real(model_.expert_ffn) / etp, local, expert_share_, software_.expert_speed);
    if (model_.shared_experts > 0)
      mlp(tokens_, real(model_.shared_experts * model_.expert_ffn) / tp_, 1, expert_share_, 1);
    // The router, then each copy is sorted to its expert and summed back.
    const Time routing =
        expert_share_ *
        (gemm({own_tokens, real(model_.experts), hidden_, wide_}, speed_) +
         traffic_time(device_, Bytes{4 * routed * etp * hidden_ * job_.width() * software_.routing_passes},
                      8 * software_.routing_passes));
    work_.forward.compute += routing;
    work_.backward.compute += 1.5 * routing;
    const Bytes copies{routed * hidden_ * job_.width()};
    if (plan_.ep > 1) exchange({Axis::Expert, Collective::AllToAll, copies, 2 * expert_share_, software_.ep_overlap});
    if (plan_.etp == 1) return;
    for (const Collective op : {Collective::AllGather, Collective::ReduceScatter})
      exchange({Axis::ExpertTensor, op, copies * etp, expert_share_, 0});
  }

  /// One sum after attention and one after each MLP that tp divides (Shoeybi et al., 2019; Korthikanti et al., 2022).
  void tensor_exchanges() {
    if (plan_.tp == 1) return;
    const bool gathers_tokens = !plan_.sequence_parallel || model_.shared_experts > 0;
    const double count = 2 - (gathers_tokens ? 0 : expert_share_);
    const Bytes bytes{tokens_ * hidden_ * job_.width()};
    if (plan_.sequence_parallel) {
      for (const Collective op : {Collective::AllGather, Collective::ReduceScatter})
        exchange({Axis::Tensor, op, bytes, count, software_.tp_overlap});
    } else {
      // A forward sum has nothing to run beside; a backward one runs beside the weights' gradient.
      work_.forward.exchanges.push_back({Axis::Tensor, Collective::AllReduce, bytes, count, 0});
      work_.backward.exchanges.push_back({Axis::Tensor, Collective::AllReduce, bytes, count, software_.tp_overlap});
    }
  }

  void exchange(const Exchange& both_ways) {
    work_.forward.exchanges.push_back(both_ways);
    work_.backward.exchanges.push_back(both_ways);
  }

  GemmTimes& known_;
  const Job& job_;
  const Model& model_;
  const Software& software_;
  const Plan& plan_;
  const Device& device_;
  double tp_;
  double hidden_;
  double tokens_;
  double heads_;
  double kv_heads_;
  double expert_share_;
  Dtype wide_;  ///< the type of attention, the router and the head, which stay at 16 bits
  double speed_;
  LayerWork work_;
  Time linear_;
  Time elementwise_;
};

}  // namespace

LayerWork layer_work(const Job& job, const Plan& plan, const Device& device, GemmTimes& known) {
  return LayerPricer(job, plan, device, known).price();
}

void add_recompute(LayerWork& work, Recompute recompute) {
  if (recompute == Recompute::Full) {
    work.recompute = work.forward.compute;
    work.backward.attention += work.forward.attention;
    work.backward.exchanges.append(work.forward.exchanges);
  } else if (recompute == Recompute::Selective) {
    work.recompute = work.selective;
  }
  work.backward.compute += work.recompute;
}

LayerWeights layer_weights(const Model& model, const Plan& plan) {
  const double share = ratio(model.expert_layers(), model.layers);
  const double mlp = (1 - share) * model.mlp_weights(model.ffn) +
                     share * real(model.shared_experts) * model.mlp_weights(model.expert_ffn);
  const double copied_keys =
      model.latent ? 0 : 2 * real(model.hidden * model.head_dim) * std::max(0.0, 1 - ratio(model.kv_heads, plan.tp));
  return {(model.attention_weights() + mlp) / real(plan.tp) + copied_keys +
              real(model.hidden) * (2 + share * real(model.experts)),
          share * ratio(model.experts, plan.ep * plan.etp) * model.mlp_weights(model.expert_ffn)};
}

}  // namespace xhs::runtime
