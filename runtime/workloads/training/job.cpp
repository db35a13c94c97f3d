#include "runtime/workloads/training/job.h"

#include <algorithm>

#include "ir/support/divisors.h"
#include "ir/support/statistics.h"

namespace xhs::runtime {

Flops Job::model_flops() const {
  return share_of_flops() * stack.trained_flops({.prompts = {real(global_batch), real(sequence)}});
}

double Job::optimizer_bytes() const {
  constexpr double kSaved = 4;  // two moments of 16 bits in place of 32
  const double usual = software.optimizer_bytes;
  return trained_share * (switches.narrow_moments ? std::max(usual - kSaved, usual / 2) : usual);
}

double Job::logit_bytes() const {
  constexpr double kChunks = 8;
  return software.logit_bytes / (switches.chunked_logits ? kChunks : 1);
}

/// A learned router's loads vary from expert to expert, a rank's is the mean of its experts', and all ranks wait for
/// the busiest.
double Job::imbalance_over(Count ep) const {
  constexpr double kLoadSpread = 0.3;  // an estimate of the standard deviation of an expert's load, over the mean
  if (routing != Balance::Learned || imbalance > 1 || ep <= 1) return imbalance;
  return std::min(ratio(model.experts, model.top_k),
                  1 + kLoadSpread * std::sqrt(ratio(ep, model.experts)) * expected_largest(real(ep)));
}

double Job::recomputed_share(const Plan& plan) const {
  if (plan.recompute != Recompute::Full || switches.recompute_layers == 0) return 1;
  return std::min(1.0, ratio(switches.recompute_layers, ceil_div(stack.layers(), plan.pp)));
}

RunKind Job::kind() const {
  const auto is_usual = [](const ModelBlock& block) {
    const auto* latent = std::get_if<LatentAttention>(&block);
    return is_feed_forward(block) || std::holds_alternative<GroupedQueryAttention>(block) ||
           (latent != nullptr && !latent->indexer);
  };
  if (!std::ranges::all_of(model.stack, is_usual) || (model.latent && model.latent->indexer)) return RunKind::Hybrid;
  return model.experts > 0 ? RunKind::Moe : RunKind::Dense;
}

bool suits_dual_pipe(const Job& job, const Plan& plan) {
  const Count micro_batches = job.micro_batches(plan);
  return plan.vp == 1 && plan.pp % 2 == 0 && micro_batches % 2 == 0 && micro_batches >= 2 * plan.pp;
}

bool suits_shard_group(const Plan& plan) {
  return plan.cp * plan.dp % plan.shards() == 0 && plan.tp * plan.shards() % (plan.ep * plan.etp) == 0;
}

std::optional<Flaw> find_flaw(const Job& job, const Plan& plan, Count devices) {
  const Count layers = job.stack.layers();
  const auto least = [](Count width) { return real(std::max<Count>(1, width)); };
  if (std::optional<Flaw> flaw = job.stack.can_shard({.tp = plan.tp, .ep = plan.ep, .etp = plan.etp})) return flaw;
  if (plan.cp > 0 && job.sequence % plan.cp != 0) {
    return Flaw{PlanField::Cp, text("`cp` = {} does not divide a sequence of {}", plan.cp, grouped(job.sequence)),
                text("use `cp = {}`", largest_divisor(job.sequence, plan.cp, [](Count) { return true; }))};
  }
  if (plan.pp > job.most_stages())
    return Flaw{PlanField::Pp,
                text("{} stages are more than the model's {}", grouped(plan.pp), counted(layers, "layer")),
                text("use at most `pp = {}`", layers)};
  // The embedding and the output head can each make a chunk of their own.
  if (plan.vp > 1 && least(plan.pp) * least(plan.vp) > real(layers + 2)) {
    return Flaw{
        PlanField::Vp,
        text("{} stages of {} chunks are more than the model's {}", least(plan.pp), plan.vp, counted(layers, "layer")),
        text("use at most `vp = {}`", std::floor(real(layers + 2) / least(plan.pp)))};
  }
  if (plan.vp > 1 && plan.pp == 1) return Flaw{PlanField::Vp, "`vp` above 1 needs more than one stage", "use `vp = 1`"};
  const double at_once = least(plan.dp) * least(plan.micro_batch);
  if (at_once > real(job.global_batch) || job.global_batch % std::llround(at_once) != 0) {
    return Flaw{plan.dp > 0 ? PlanField::Dp : PlanField::MicroBatch,
                text("`dp` x `micro_batch` = {} x {} does not divide the `global_batch` of {}", least(plan.dp),
                     least(plan.micro_batch), grouped(job.global_batch))};
  }
  if (const double used = least(plan.tp) * least(plan.cp) * least(plan.dp) * least(plan.pp); used > real(devices)) {
    return Flaw{PlanField::Whole,
                text("the plan takes tp x cp x dp x pp = {} x {} x {} x {} = {} devices, but there are {}",
                     least(plan.tp), least(plan.cp), least(plan.dp), least(plan.pp), used, grouped(devices))};
  }
  const double experts_span = least(plan.ep) * least(plan.etp);
  if (experts_span > real(devices) ||
      (plan.stage_width() > 0 && plan.stage_width() % std::llround(experts_span) != 0)) {
    return Flaw{PlanField::Ep, text("`ep` x `etp` = {} does not divide tp x cp x dp{}", experts_span,
                                    plan.stage_width() > 0 ? text(" = {}", plan.stage_width()) : " on these devices")};
  }
  if (plan.zero > 3) return Flaw{PlanField::Zero, text("`zero` is {}, but must be 0 to 3", plan.zero)};
  return std::nullopt;
}

}  // namespace xhs::runtime
