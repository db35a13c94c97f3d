#include "runtime/workloads/training/job.h"

#include <algorithm>

#include "ir/support/divisors.h"

namespace xhs::runtime {

double Job::mean_keys() const {
  const double s = real(sequence);
  const double window = model.sliding_window > 0 ? std::min(s, real(model.sliding_window)) : s;
  const double windowed = ratio(model.windowed_layers(), model.layers);
  return (1 - windowed) * s / 2 + windowed * window * (1 - window / (2 * s));
}

Flops Job::model_flops() const {
  const double multiplied = model.active_parameters() - real(model.other_parameters) -
                            (model.tied_embeddings ? 0 : model.embedding_weights());
  const double attention =
      real(model.layers) * real(model.heads) * mean_keys() * real(model.key_dim() + model.value_dim());
  return {6 * tokens() * (multiplied + attention)};
}

std::optional<Flaw> find_flaw(const Job& job, const Plan& plan, Count devices) {
  const Model& model = job.model;
  const auto least = [](Count width) { return real(std::max<Count>(1, width)); };
  const auto nearest = [](Count total, Count wanted, auto allowed) {
    std::vector<Count> options = divisors(total);
    std::erase_if(options, [&](Count option) { return option > wanted || !allowed(option); });
    return options.back();
  };
  const auto any = [](Count) { return true; };
  if (plan.tp > 0 && !splits_heads(model, plan.tp)) {
    return Flaw{
        "tp", text("`tp` = {} does not divide {} heads with {} key heads", plan.tp, model.heads, model.kv_heads),
        text("use `tp = {}`", nearest(model.heads, plan.tp, [&](Count tp) { return splits_heads(model, tp); }))};
  }
  if (plan.cp > 0 && job.sequence % plan.cp != 0) {
    return Flaw{"cp", text("`cp` = {} does not divide a sequence of {}", plan.cp, grouped(job.sequence)),
                text("use `cp = {}`", nearest(job.sequence, plan.cp, any))};
  }
  if (plan.pp > job.most_stages())
    return Flaw{"pp", text("{} stages are more than the model's {}", grouped(plan.pp), counted(model.layers, "layer")),
                text("use at most `pp = {}`", model.layers)};
  // The embedding and the output head can each make a chunk of their own.
  if (plan.vp > 1 && least(plan.pp) * least(plan.vp) > real(model.layers + 2)) {
    return Flaw{"vp",
                text("{} stages of {} chunks are more than the model's {}", least(plan.pp), plan.vp,
                     counted(model.layers, "layer")),
                text("use at most `vp = {}`", std::floor(real(model.layers + 2) / least(plan.pp)))};
  }
  if (plan.vp > 1 && plan.pp == 1) return Flaw{"vp", "`vp` above 1 needs more than one stage", "use `vp = 1`"};
  const double at_once = least(plan.dp) * least(plan.micro_batch);
  if (at_once > real(job.global_batch) || job.global_batch % std::llround(at_once) != 0) {
    return Flaw{plan.dp > 0 ? "dp" : "micro_batch",
                text("`dp` x `micro_batch` = {} x {} does not divide the `global_batch` of {}", least(plan.dp),
                     least(plan.micro_batch), grouped(job.global_batch))};
  }
  if (const double used = least(plan.tp) * least(plan.cp) * least(plan.dp) * least(plan.pp); used > real(devices)) {
    return Flaw{"plan", text("the plan takes tp x cp x dp x pp = {} x {} x {} x {} = {} devices, but there are {}",
                             least(plan.tp), least(plan.cp), least(plan.dp), least(plan.pp), used, grouped(devices))};
  }
  if (model.experts == 0 && (plan.ep > 1 || plan.etp > 1))
    return Flaw{plan.ep > 1 ? "ep" : "etp", text("`{}` has no experts to divide", model.name)};
  if (plan.ep > 1 && model.experts % plan.ep != 0) {
    return Flaw{"ep", text("`ep` = {} does not divide {} experts", plan.ep, model.experts),
                text("use `ep = {}`", nearest(model.experts, plan.ep, any))};
  }
  const double experts_span = least(plan.ep) * least(plan.etp);
  if (experts_span > real(devices) ||
      (plan.stage_width() > 0 && plan.stage_width() % std::llround(experts_span) != 0)) {
    return Flaw{"ep", text("`ep` x `etp` = {} does not divide tp x cp x dp{}", experts_span,
                           plan.stage_width() > 0 ? text(" = {}", plan.stage_width()) : " on these devices")};
  }
  if (plan.zero > 3) return Flaw{"zero", text("`zero` is {}, but must be 0 to 3", plan.zero)};
  return std::nullopt;
}

}  // namespace xhs::runtime
