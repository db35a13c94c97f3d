// The `training` workload and its plan.
#include "ir/space/model_fields.h"
#include "ir/space/tables/calibrations.h"
#include "ir/space/tables/workloads.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<TrainingChoices> /*tag*/) { return find_schema("training plan")->fields; }

namespace table {
namespace {

const Schema& add_training_plan(Schemas& schemas) {
  using P = TrainingChoices;
  const Rows<P> row;
  return *add(
      schemas,
      {"training plan",
       Kind::Plan,
       "One value pins a field, a list is searched, and so is a field left out.",
       {
           row(&P::tp, "tp", "Tensor-parallel width.").positive().searched(),
           row(&P::pp, "pp", "Pipeline stages.").positive().searched(),
           row(&P::dp, "dp", "Data-parallel replicas.").positive().searched(),
           row(&P::cp, "cp", "Context-parallel width.").positive().searched(),
           row(&P::ep, "ep", "Expert-parallel width.").positive().searched(),
           row(&P::etp, "etp", "Tensor-parallel width inside an expert.").positive().searched(),
           row(&P::vp, "vp", "Chunks of layers on each stage.").positive().searched(),
           row(&P::micro_batch, "micro_batch", "Sequences in a micro-batch.").positive().searched(),
           row(&P::zero, "zero", "ZeRO stage, 0 to 3.").searched(),
           row(&P::recompute, "recompute", "What the backward pass computes again.").or_none().searched(),
           row(&P::sequence_parallel, "sequence_parallel", "Whether norms and residuals are split over `tp` too.")
               .searched(),
           row(&P::schedule, "schedule", "The pipeline's schedule.")
               .searched()
               .one_of({Schedule::GPipe, Schedule::OneFOneB, Schedule::Interleaved, Schedule::ZeroBubble,
                        Schedule::DualPipe}),
           row(&P::offload, "offload",
               "Where the optimizer's state lives: `none`, `host` or a memory part. Left out, `none`.")
               .with_keywords({"host"})
               .or_none()
               .searched(),
           row(&P::per_domain, "per_domain",
               "Devices used of each scale-up domain; left out, all or the largest power of two.")
               .positive()
               .searched(),
           row(&P::order, "order", "Which axis spans the most distant devices.").searched(),
           row(&P::shard_group, "shard_group",
               "The ranks of cp x dp that share one copy of what ZeRO shards; the groups are replicas.")
               .positive()
               .searched()
               .added_later(),
           row(&P::dispatcher, "dispatcher", "What carries tokens to their experts; left out, the software's best.")
               .searched()
               .added_later(),
           row(&P::a2a_overlap, "a2a_overlap",
               "Whether that runs beside another micro-batch's compute; left out, if the software can.")
               .searched()
               .added_later(),
           row(&P::cuda_graphs, "cuda_graphs",
               "The kernels that are replayed from graphs; left out, all that the software can.")
               .or_none()
               .searched()
               .added_later(),
           row(&P::fused_experts, "fused_experts",
               "Whether one kernel runs all of a rank's experts; left out, if the software can.")
               .searched()
               .added_later(),
           row(&P::fp8_attention, "fp8_attention", "Whether attention computes in 8 bits; left out, no.")
               .searched()
               .added_later(),
           row(&P::narrow_gradients, "narrow_gradients",
               "Whether gradients are kept and summed in 16 bits; left out, only if nothing else fits.")
               .searched()
               .added_later(),
           row(&P::narrow_moments, "narrow_moments", "The same for the optimizer's moments.").searched().added_later(),
           row(&P::chunked_logits, "chunked_logits",
               "Whether the loss is taken a few tokens at a time; left out, only if nothing else fits.")
               .searched()
               .added_later(),
           row(&P::offload_activations, "offload_activations",
               "Whether activations wait in the host's memory; left out, only if nothing else fits.")
               .searched()
               .added_later(),
           row(&P::recompute_layers, "recompute_layers", "The layers of each stage that `full` repeats; left out, all.")
               .positive()
               .searched()
               .added_later(),
           row(&P::recompute_modules, "recompute_modules",
               "All that `selective` repeats; left out, unfused attention, or else norms and activation functions.")
               .added_later(),
       }});
}

}  // namespace

void add_training(Schemas& schemas) {
  using W = TrainingWorkload;
  const Rows<W> row;
  const Schema& plan = add_training_plan(schemas);
  add_workload<W, TrainingResults>(
      schemas, "Training a model.",
      {
          row(&W::model, "model", "The model.").required(),
          row(&W::sequence, "sequence", "Tokens in a sequence.").positive().required(),
          row(&W::global_batch, "global_batch",
              "Sequences in a step. Of a list, the one that gives most tokens a second.")
              .searched()
              .positive()
              .required(),
          row(&W::precision, "precision", "The type of the linear layers' arithmetic.").otherwise(Dtype::Bf16),
          row(&W::tokens, "tokens", "Tokens to train on; left out, one step.").positive(),
          row(&W::software, "software", "The framework; left out, a generic modern one.").of_kind(Kind::Software),
          row(&W::sync_every, "sync_every", "Steps between exchanges of gradients across sites.")
              .positive()
              .otherwise(1),
          row(&W::routing_imbalance, "routing_imbalance", "The busiest expert's load over the mean.")
              .within(Bound::AtLeastOne)
              .otherwise(1),
          row(&W::routing, "routing", "How the router spreads tokens over the experts.")
              .otherwise(Balance::Forced)
              .added_later(),
          row(&W::memory_margin, "memory_margin",
              "The share of memory that the search leaves free; left out, more under an unmeasured framework.")
              .share(kUsualMemoryMargin),
          row(&W::checkpoint_bandwidth, "checkpoint_bandwidth", "Each device's rate to checkpoint storage.")
              .positive()
              .otherwise(kUsualCheckpointBandwidth),
          row(&W::restart_time, "restart_time", "From a failure to running again, without reading the checkpoint.")
              .otherwise(Time{600}),
          row(&W::plan, "plan", "How the work is divided.").as_block(plan),
          row(&W::adapter_rank, "adapter_rank",
              "Freezes the model, and trains low-rank adapters (LoRA) of this rank on its layers' products.")
              .positive()
              .at_most(4096)
              .added_later(),
          row(&W::frozen_weights, "frozen_weights", "The type that frozen weights are kept in; left out, 16 bits.")
              .added_later(),
          row(&W::checkpoint_to, "checkpoint_to",
              "The memory part that checkpoints go to, or `host`. It and the way there then give their rate.")
              .with_keywords({"host"})
              .or_none()
              .added_later(),
          row(&W::spares, "spares", "Devices that every plan leaves idle, to stand in for those in repair.")
              .otherwise(0)
              .added_later(),
      });
}

}  // namespace table
}  // namespace xhs::inline ir
