// The `rl` workload and its plan.
#include "ir/space/model_fields.h"
#include "ir/space/tables/calibrations.h"
#include "ir/space/tables/workloads.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<RlChoices> /*tag*/) { return find_schema("rl plan")->fields; }

namespace table {

void add_rl(Schemas& schemas) {
  const Rows<RlChoices> choice;
  const Schema& plan =
      *add(schemas,
           {"rl plan",
            Kind::Plan,
            "Where the rollouts run, and the plans of both phases.",
            {choice(&RlChoices::placement, "placement",
                    "Whether the phases take turns on all devices, or each have their own.")
                 .searched(),
             choice(&RlChoices::generation_devices, "generation_devices", "Those that generate, if they are separate.")
                 .positive()
                 .searched(),
             choice(&RlChoices::generation, "generation", "The engines' plan.")
                 .as_block(*std::ranges::find(schemas, "serving plan", &Schema::name)),
             choice(&RlChoices::training, "training", "The trainer's plan.")
                 .as_block(*std::ranges::find(schemas, "training plan", &Schema::name))}});
  using W = RlWorkload;
  const Rows<W> row;
  add_workload<W, RlResults>(
      schemas,
      "Post-training by reinforcement learning: rollouts, their scoring, updates, and the new weights' way back.",
      {
          row(&W::model, "model", "The policy.").required(),
          row(&W::rollouts, "rollouts", "Answers that are generated for one step.")
              .positive()
              .required()
              .at_most(1'000'000),
          row(&W::input_tokens, "input_tokens", "Tokens in a prompt.")
              .or_distribution()
              .positive()
              .required()
              .at_most(limits::kRequestTokens),
          row(&W::output_tokens, "output_tokens", "Tokens in an answer.")
              .or_distribution()
              .positive()
              .required()
              .at_most(limits::kRequestTokens),
          row(&W::update_batch, "update_batch", "Rollouts in one update; left out, all.").positive(),
          row(&W::reference_model, "reference_model", "Whether a frozen copy of the model scores them too.")
              .otherwise(true),
          row(&W::lag, "lag", "The steps by which separate engines may run ahead of the trainer.")
              .otherwise(1)
              .at_most(64),
          row(&W::steps, "steps", "Steps to run.").positive().otherwise(1),
          row(&W::precision, "precision", "The type of the trainer's linear layers.").otherwise(Dtype::Bf16),
          row(&W::rollout_weights, "rollout_weights", "The type of the engines' weights; left out, `precision`."),
          row(&W::software, "software", "The trainer's framework.").of_kind(Kind::Software),
          row(&W::engine, "engine", "The engine that generates.").of_kind(Kind::Software),
          row(&W::plan, "plan", "How the work is divided.").as_block(plan),
          // The defaults of these two are fitted by bench/rl_table.py, which docs/accuracy.md describes.
          row(&W::controller_time, "controller_time",
              "For each token of a batch, in the one process that rewards and prepares it.")
              .otherwise(Time{6e-6}),
          row(&W::paging_rate, "paging_rate", "Of a device's copies to and from host memory that is not pinned.")
              .positive()
              .otherwise(Bandwidth{2.9e9}),
      });
}

}  // namespace table
}  // namespace xhs::inline ir
