// The `serving` workload, its plan, and the distributions of its lengths.
#include "ir/space/model_fields.h"
#include "ir/space/tables/calibrations.h"
#include "ir/space/tables/workloads.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {

const Fields& fields_of(Of<PoolChoices> /*tag*/) { return find_schema("serving pool")->fields; }
const Fields& fields_of(Of<ServingChoices> /*tag*/) { return find_schema("serving plan")->fields; }

namespace table {
namespace {

Fields pool_widths() {
  using P = PoolChoices;
  const Rows<P> row;
  return {
      row(&P::tp, "tp", "Tensor-parallel width.").positive().searched(),
      row(&P::pp, "pp", "Pipeline stages.").positive().searched(),
      row(&P::ep, "ep", "Expert-parallel width.").positive().searched(),
      row(&P::replicas, "replicas", "Copies of the model.").positive().searched(),
      row(&P::max_batch, "max_batch", "The most requests in flight on a replica.").positive().searched(),
      row(&P::attention_dp, "attention_dp",
          "Copies of attention in a stage, each on its own requests; left out, as `ep` needs.")
          .positive()
          .searched()
          .added_later(),
      row(&P::cp, "cp", "Context-parallel width, where only prompts are read.").positive().searched().added_later(),
      row(&P::token_budget, "token_budget", "The most tokens in one iteration, for each copy of attention.")
          .positive()
          .searched()
          .added_later(),
      row(&P::most_requests, "most_requests",
          "A ceiling on the requests of each copy of attention, in place of the software's.")
          .positive()
          .at_most(1'000'000)
          .added_later(),
      row(&P::dispatcher, "dispatcher",
          "What carries tokens to their experts; left out, the software's quickest for each iteration.")
          .added_later(),
      row(&P::two_batch_overlap, "two_batch_overlap",
          "Whether one half of a batch computes while the other is dispatched; left out, if the software can and it is "
          "quicker.")
          .added_later(),
      row(&P::offload_weights, "offload_weights",
          "Whether weights that do not fit are read in each iteration from the `offload` memory, or else the host's.")
          .added_later(),
      row(&P::offload_cache, "offload_cache",
          "The same for the cache of running requests, which otherwise goes there only while they wait.")
          .added_later(),
      row(&P::attention_on, "attention_on",
          "Accelerators that hold the cache and run the attention of decoding, and nothing else.")
          .added_later(),
  };
}

const Schema& add_serving_plan(Schemas& schemas) {
  using P = ServingChoices;
  const Rows<P> row;
  const Fields of_a_pool = {
      row(&P::on, "on", kOnDoc),
      row(&P::software, "software", "Its engine; left out, the workload's.").of_kind(Kind::Software).added_later(),
      row(&P::weights, "weights", "The same for its weights' type.").by_role(Choices::of<WeightRole>()).added_later(),
      row(&P::activations, "activations", "And for that of its arithmetic, unless it has `weights` of its own.")
          .by_role(Choices::of<WeightRole>())
          .added_later(),
      row(&P::kv_cache, "kv_cache", "And for that of its cache.").added_later(),
  };
  const Schema& pool =
      *add(schemas, {"serving pool", Kind::Plan, "The devices of one phase.", pool_widths() + of_a_pool});
  const Fields own = {
      row(&P::prefill, "prefill", "The pool that reads prompts.").as_block(pool),
      row(&P::decode, "decode", "The pool that generates.").as_block(pool),
      row(&P::separate, "separate",
          "Whether the phases have pools of their own; left out, only if `prefill` or `decode` is written.")
          .searched(),
      row(&P::offload, "offload", "Where KV cache that does not fit goes: `none`, `host` or a memory part.")
          .with_keywords({"host"})
          .or_none(),
      row(&P::shared_cache, "shared_cache",
          "Whether all replicas pool that memory, and find each other's prefixes in it.")
          .otherwise(false)
          .added_later(),
  };
  return *add(schemas,
              {"serving plan", Kind::Plan, "One pool, or separate `prefill` and `decode` pools.", pool_widths() + own});
}

}  // namespace

void add_serving(Schemas& schemas) {
  constexpr Count kLongestDraft = 1000;
  using W = ServingWorkload;
  const Rows<W> row;
  const Schema& plan = add_serving_plan(schemas);
  add_workload<W, ServingResults>(
      schemas, "Serving a model.",
      {
          row(&W::model, "model", "The model.").required(),
          row(&W::input_tokens, "input_tokens", "Tokens in a prompt; with `turns`, those that each adds.")
              .or_distribution()
              .positive()
              .at_most(limits::kRequestTokens),
          row(&W::output_tokens, "output_tokens", "Tokens in an answer.")
              .or_distribution()
              .positive()
              .at_most(limits::kRequestTokens),
          row(&W::length_spread, "length_spread",
              "Both lengths are drawn evenly from this share below them to as much above.")
              .share(0)
              .added_later(),
          row(&W::phase, "phase",
              "Runs one phase alone: prompts without answers, or answers to prompts that are already cached.")
              .added_later(),
          row(&W::requests, "requests", "A trace of requests, in place of the two lengths."),
          row(&W::request_time_unit, "request_time_unit",
              "The unit of that trace's times, such as `1 ms`; left out, what its names and figures suggest.")
              .added_later()
              .positive(),
          row(&W::request_block_tokens, "request_block_tokens",
              "The tokens that each of its `hash_ids` stands for; left out, what their number suggests.")
              .added_later()
              .positive()
              .at_most(limits::kRequestTokens),
          row(&W::weights, "weights",
              "The weights' type, or a map by role; left out, what the model's checkpoint stores.")
              .otherwise(Dtype::Bf16)
              .by_role(Choices::of<WeightRole>()),
          row(&W::activations, "activations",
              "The type of the linear layers' arithmetic, or a map by role; left out, that of `weights`.")
              .by_role(Choices::of<WeightRole>()),
          row.with<IfGiven<Dtype>>(
                 &W::kv_cache, "kv_cache",
                 "The cache's type; left out, 16 bits, or without `weights` what the checkpoint asks for.")
              .otherwise(Dtype::Bf16),
          row(&W::shared_prefix, "shared_prefix", "Tokens at the start of every prompt that are the same.")
              .otherwise(0),
          row(&W::draft_tokens, "draft_tokens", "Tokens guessed ahead in each iteration, for speculative decoding.")
              .otherwise(0)
              .at_most(kLongestDraft),
          row(&W::acceptance_rate, "acceptance_rate",
              "The chance that the first guess is kept; left out, 85% for a model's own `mtp_layers`.")
              .share(0.7),
          row(&W::acceptance_decay, "acceptance_decay",
              "The chance for each further guess over that for the one before; left out, 1 if `acceptance_rate` is "
              "written, or else the software's.")
              .within(Bound::Share)
              .added_later(),
          row(&W::draft_model, "draft_model",
              "What guesses; left out, the model's `mtp_layers`, or one more layer like its last.")
              .or_none(),
          row(&W::routing_imbalance, "routing_imbalance", "The busiest device's load of experts over the mean.")
              .within(Bound::AtLeastOne)
              .otherwise(1),
          row(&W::redundant_experts, "redundant_experts",
              "Further copies of busy experts. More are added until `ep` divides them all.")
              .otherwise(0)
              .at_most(1'000'000)
              .added_later(),
          row(&W::software, "software", "The engine.").of_kind(Kind::Software),
          row(&W::max_ttft, "max_ttft", "Bound on the 99th percentile of the time to the first token.").positive(),
          row(&W::max_tpot, "max_tpot", "Bound on the 99th percentile of the time for each further token.").positive(),
          row(&W::concurrency, "concurrency", "Requests in flight.").positive(),
          row(&W::rate, "rate",
              "Arrivals of requests; it speeds up or slows down a trace. A list has equal windows of the `period`.")
              .positive()
              .by_window(),
          row(&W::period, "period", "The time after which a list of rates repeats.")
              .positive()
              .otherwise(Time{86'400})
              .added_later(),
          row(&W::turns, "turns", "Requests in a conversation. Each prompt holds all that went before it.")
              .positive()
              .otherwise(1)
              .at_most(1000)
              .added_later(),
          row(&W::think_time, "think_time", "From an answer until the next turn can come.")
              .otherwise(Time{})
              .added_later(),
          row(&W::router, "router",
              "What picks a request's replica; left out, `cache_aware` for `turns`, or else the least loaded of eight.")
              .added_later(),
          row(&W::request_count, "request_count",
              "Makes it a finite run of so many requests, all measured. Without a load, they all come at once.")
              .positive()
              .at_most(limits::kRequestTokens)
              .added_later(),
          row(&W::static_batches, "static_batches",
              "Whether the clients of a `concurrency` all wait for the last of them to be answered.")
              .otherwise(false)
              .added_later(),
          row(&W::burstiness, "burstiness",
              "The standard deviation of the time between arrivals over its mean: 1 is Poisson, 0 even.")
              .otherwise(1),
          row(&W::recorded_arrivals, "recorded_arrivals",
              "Whether a trace's times are replayed; otherwise only its requests are used.")
              .otherwise(true),
          row(&W::samples, "samples",
              "The fewest requests measured after the warm-up; left out, ten times as many where random arrivals are "
              "held to a limit.")
              .positive()
              .otherwise(2000)
              .at_most(limits::kRequestTokens),
          row(&W::plan, "plan", "How the work is divided.").as_block(plan),
      });
}

void add_distributions(Schemas& schemas) {
  const Rows<TokenCount> row;
  const auto mean = [&] {
    return row(&TokenCount::mean, "mean", "The mean, once `least` and `most` have cut the lengths.")
        .positive()
        .required();
  };
  const auto most = [&] {
    return row(&TokenCount::most, "most", "The longest.").positive().at_most(limits::kRequestTokens);
  };
  const auto least = [&] {
    return row(&TokenCount::least, "least", "The shortest.").positive().at_most(limits::kRequestTokens);
  };
  const auto add_one = [&](Distribution shape, std::string_view doc, Fields fields) {
    add(schemas, {name_of(shape), Kind::Distribution, doc, std::move(fields), true});
  };
  add_one(Distribution::Lognormal, "Lengths with a long tail.",
          {mean(), most(),
           row(&TokenCount::sigma, "sigma",
               "The standard deviation of their logarithm. At 0.8, theirs is about their mean.")
               .positive()
               .otherwise(0.8)
               .at_most(5),
           least().otherwise(1)});
  add_one(Distribution::Exponential, "Lengths that are as likely to end at any token.",
          {mean(), most(), least().otherwise(1)});
  add_one(Distribution::Uniform, "Lengths that are all as likely.", {least().required(), most().required()});
}

}  // namespace table
}  // namespace xhs::inline ir
