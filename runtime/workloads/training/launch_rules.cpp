#include "runtime/workloads/training/launch_rules.h"

#include "ir/support/text.h"
#include "runtime/workloads/training/switches.h"

namespace xhs::runtime {

void warn_of_refusals(const TrainingWorkload& workload, const Job& job, const Plan& plan, Diagnostics& warnings) {
  if (!workload.software) return;
  const Software& software = job.software;
  const Switches& switches = job.switches;
  const TrainingChoices& written = workload.plan;
  const auto refuse = [&](Subject field, const std::string& rule, std::string help) {
    Diagnostic warning = fault_in({workload, workload.plan}, Code::WouldNotLaunch,
                                  text("`{}` would refuse this plan: {}", software.name, rule), std::move(help));
    if (field.written()) warning.at = field.at();
    warnings.add(std::move(warning));
  };
  const auto lacks = [&](bool used_without_having, const auto& field, std::string_view feature) {
    if (used_without_having) refuse({written, field}, text("it has no {}", feature), "leave the field out");
  };

  if (plan.tp > 1 && !plan.sequence_parallel && needs_sequence_parallel(job)) {
    refuse({written, written.sequence_parallel}, "experts with `tp` above 1 need `sequence_parallel`",
           "use `sequence_parallel = true`");
  }
  if (software.context_parallel && !splits_context_evenly(job, plan.cp)) {
    const Count pieces = software.pieces_per_context_rank;
    refuse({written, written.cp},
           text("the `sequence` of {} must be a multiple of {} x `cp` = {}", grouped(job.sequence), pieces,
                pieces * plan.cp),
           "pad the sequence, or use a smaller `cp`");
  }
  if (const Count rounds = job.micro_batches(plan);
      plan.vp > 1 && software.needs_whole_rounds && rounds % plan.pp != 0) {
    refuse({written, written.vp},
           text("the interleaved schedule needs the {} micro-batches to be a multiple of `pp` = {}", grouped(rounds),
                plan.pp),
           "use `vp = 1`, or change the `global_batch`");
  }
  lacks(plan.cp > 1 && !software.context_parallel, written.cp, "context parallelism");
  lacks(plan.tp > 1 && plan.sequence_parallel && !software.sequence_parallel, written.sequence_parallel,
        "sequence parallelism");
  lacks(plan.vp > 1 && !software.interleaving, written.vp, "interleaved schedule");
  lacks(plan.zero > software.max_zero, written.zero, text("ZeRO stage {}", plan.zero));
  lacks(plan.schedule == Schedule::ZeroBubble && !software.zero_bubble, written.schedule, "zero-bubble schedule");
  lacks(plan.schedule == Schedule::DualPipe && !software.dual_pipe, written.schedule, "DualPipe schedule");
  lacks(switches.cuda_graphs > software.cuda_graphs, written.cuda_graphs,
        text("{} graphs", name_of(switches.cuda_graphs)));
  lacks(switches.fp8_attention && !software.fp8_attention, written.fp8_attention, "attention in 8 bits");
  lacks(job.narrowed(software.gradient_bytes) < software.gradient_bytes && !software.narrow_gradients,
        written.narrow_gradients, "gradients of 16 bits");
  lacks(switches.narrow_moments && !software.narrow_moments, written.narrow_moments, "moments of 16 bits");
  lacks(switches.chunked_logits && !software.chunked_logits, written.chunked_logits, "chunked loss");
  lacks(switches.offload_activations && !software.offload_activations, written.offload_activations,
        "offload of activations");
  if (job.model.experts == 0) return;
  lacks(plan.ep > 1 && !software.has(switches.dispatcher), written.dispatcher,
        text("dispatcher `{}`", name_of(switches.dispatcher)));
  lacks(plan.ep > 1 && switches.a2a_overlap && !software.a2a_overlap, written.a2a_overlap, "overlap of its dispatch");
  lacks(switches.fused_experts && !fuses_experts(software, job.precision), written.fused_experts,
        text("fused experts in {}", dtype_name(job.precision)));
  if (switches.cuda_graphs == Graphs::Full && software.cuda_graphs == Graphs::Full && job.waits_for_router()) {
    refuse({written, written.cuda_graphs}, "a full graph cannot wait for the router",
           "use `fused_experts = true` or `routing = padded`, or `cuda_graphs = partial`");
  }
}

}  // namespace xhs::runtime
