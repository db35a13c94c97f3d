// Operations, plans and workloads. Their results have their rows in ir/results.
#include "ir/results/table.h"
#include "ir/space/model_fields.h"
#include "ir/space/tables/calibrations.h"
#include "ir/space/tables/table.h"
#include "ir/support/limits.h"

namespace xhs::inline ir {
namespace {

constexpr std::string_view kOnDoc = "The parts of the system that it runs on; left out, all.";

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

}  // namespace

const Fields& fields_of(Of<TrainingChoices> /*tag*/) { return find_schema("training plan")->fields; }
const Fields& fields_of(Of<PoolChoices> /*tag*/) { return find_schema("serving pool")->fields; }
const Fields& fields_of(Of<RlChoices> /*tag*/) { return find_schema("rl plan")->fields; }
const Fields& fields_of(Of<ServingChoices> /*tag*/) { return find_schema("serving plan")->fields; }

namespace table {
namespace {

template <class W, class R>
void add_workload(Schemas& schemas, std::string_view doc, const Fields& own) {
  const Rows<W> row;
  const Fields common = {
      row(&W::on, "on", kOnDoc),
      row(&W::failed, "failed", "Devices or ports of the system that are out of service."),
      row(&W::slow, "slow", "Devices or ports of the system that run at `slow_speed`."),
      row(&W::slow_speed, "slow_speed", "The share of their speed that `slow` parts keep.").efficiency(0.5),
  };
  Fields fields = own + common;
  const bool chooses_devices = !std::same_as<W, TraceWorkload> && !std::same_as<W, CollectiveWorkload> &&
                               !std::same_as<W, KernelWorkload> && !std::same_as<W, RlWorkload> &&
                               !std::same_as<W, TogetherWorkload>;
  if (chooses_devices) {
    fields.push_back(row(&W::use_all_devices, "use_all_devices",
                         "Forces it onto every accelerator that it is `on`, even where fewer would be faster.")
                         .otherwise(false)
                         .added_later());
  }
  std::ranges::move(computed(fields_of(Of<R>{})), std::back_inserter(fields));  // a detail may have an input's name
  fields.push_back({"speedup", Type::number(), "Against the baseline.", Role::Result});
  add(schemas, {W::kName, Kind::Workload, doc, std::move(fields)});
}

template <class R>
Field operands_type() {
  return Rows<R>()(&R::dtype, "dtype", "The operands' type.").otherwise(Dtype::Bf16);
}

template <class W>
Field algorithm(std::string_view doc) {
  return Rows<W>()(&W::algorithm, "algorithm", doc)
      .one_of({Algorithm::Ring, Algorithm::Tree, Algorithm::HalvingDoubling, Algorithm::Direct, Algorithm::Hierarchical,
               Algorithm::InNetwork, Algorithm::Pat});
}

template <class W>
Field mapper() {
  return Rows<W>()(&W::mapper, "mapper", "What places and orders the tasks.").otherwise(Mapper::LocalSearch);
}

void add_operations(Schemas& schemas) {
  const Rows<GemmCall> gemm;
  add(schemas, {GemmCall::kName,
                Kind::Op,
                "An m x k matrix times a k x n matrix.",
                {
                    gemm(&GemmCall::m, "m", "Rows.").positive().required(),
                    gemm(&GemmCall::n, "n", "Columns.").positive().required(),
                    gemm(&GemmCall::k, "k", "Inner dimension.").positive().required(),
                    operands_type<GemmCall>(),
                },
                true});
  using A = AttentionCall;
  const Rows<A> attention;
  add(schemas, {A::kName,
                Kind::Op,
                "Fused causal attention.",
                {
                    attention(&A::phase, "phase", "All tokens at once, or one new token.").required(),
                    attention(&A::batch, "batch", "Sequences.").positive().required(),
                    attention(&A::sequence, "sequence", "Tokens in each.").positive().required(),
                    attention(&A::heads, "heads", "Query heads.").positive().required(),
                    attention(&A::kv_heads, "kv_heads", "Key and value heads; left out, `heads`.").positive(),
                    attention(&A::head_dim, "head_dim", "Width of a head.").positive().otherwise(128),
                    operands_type<A>(),
                },
                true});
  const Rows<StreamCall> stream;
  add(schemas, {StreamCall::kName,
                Kind::Op,
                "Any work, by its counts.",
                {
                    stream(&StreamCall::flops, "flops", "Arithmetic.").otherwise(Flops{}),
                    stream(&StreamCall::bytes, "bytes", "Memory traffic.").otherwise(Bytes{}),
                    operands_type<StreamCall>(),
                },
                true});
}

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
      });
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
      });
}

constexpr std::string_view kOpDoc = "`gemm(...)`, `attention(...)` or `stream(...)`.";

void add_tasks(Schemas& schemas) {
  using T = WrittenTask;
  const Rows<T> task;
  const Type anything = Type::of(Type::Tag::Any);
  add(schemas,
      {"task",
       Kind::Task,
       "One task of a `tasks` workload.",
       {
           task(&T::op, "op", kOpDoc),
           Field{"time", anything, "Its measured time, or a map from devices to times."},
           Field{"runs_on", anything, "`cpu`, `accelerator`, or the devices that can run it."}.with_keywords(
               {"cpu", "accelerator"}),
           task(&T::memory, "memory",
                "What it needs while it runs, beside its edges; left out, the operands of a `gemm` or an `attention`.")
               .or_none(),
           task(&T::holds, "holds", "What stays on its device throughout, such as weights or a table.")
               .otherwise(Bytes{}),
           task(&T::collective, "collective", "Makes it an exchange from the tasks before it to those after it.")
               .one_of({Collective::AllReduce, Collective::AllGather, Collective::ReduceScatter, Collective::AllToAll,
                        Collective::Broadcast}),
           task(&T::size, "size", "A collective's size, as nccl-tests counts it.").positive(),
       }});
  using W = TasksWorkload;
  add_workload<W, TasksResults>(
      schemas, "A graph of `task` and `edge` members.",
      {Rows<W>()(&W::file, "file", "A workflow in WfFormat, in place of members."), mapper<W>()});
}

constexpr std::string_view kRanksDoc =
    "Devices that take part, the fastest and soundest first; left out, the number that is fastest.";

void add_hpcg(Schemas& schemas) {
  using W = HpcgWorkload;
  const Rows<W> row;
  add_workload<W, HpcgResults>(schemas, "The HPCG benchmark.",
                               {
                                   row(&W::grid, "grid", "The global grid, `[nx, ny, nz]`.").positive().required(),
                                   row(&W::iterations, "iterations", "Iterations.").positive().otherwise(50),
                                   row(&W::ranks, "ranks", kRanksDoc).positive(),
                               });
}

template <class W>
Fields matrix() {
  const Rows<W> row;
  return {row(&W::matrix, "matrix", "A Matrix Market file."),
          row(&W::grid, "grid", "In its place, the sides of a grid with a 5-point or 7-point stencil.").positive()};
}

void add_cg(Schemas& schemas) {
  using W = CgWorkload;
  const Rows<W> row;
  add_workload<W, CgResults>(
      schemas, "Conjugate gradients on a sparse matrix, without a preconditioner.",
      matrix<W>() + Fields{row(&W::iterations, "iterations", "Iterations.").positive().otherwise(50),
                           row(&W::ranks, "ranks", kRanksDoc).positive()});
}

void add_sparse_lu(Schemas& schemas) {
  using W = SparseLuWorkload;
  const Rows<W> row;
  add_workload<W, SparseLuResults>(
      schemas, "A sparse direct factorisation.",
      matrix<W>() + Fields{
                        row(&W::block, "block", "The most rows of a block.").positive().otherwise(256),
                        row(&W::ordering, "ordering", "The fill-reducing order.").otherwise(FillOrdering::Amd),
                        mapper<W>(),
                    });
}

void add_trace(Schemas& schemas) {
  using W = TraceWorkload;
  const Rows<W> row;
  add_workload<W, TraceResults>(
      schemas, "A Chakra execution trace.",
      {
          row(&W::chakra, "chakra", "The prefix of the files `PREFIX.RANK.et`.").required(),
          row(&W::groups, "groups", "A JSON file of communicator groups."),
          row(&W::compute, "compute", "What times a compute node; left out, its duration where it has one."),
          row(&W::dtype, "dtype",
              "The type that FLOP counts are priced in, and of elements where a trace counts those.")
              .otherwise(Dtype::Bf16),
          algorithm<W>("Pins the collectives' algorithm; left out, the fastest."),
      });
}

void add_collective(Schemas& schemas) {
  using W = CollectiveWorkload;
  const Rows<W> row;
  add_workload<W, CollectiveResults>(
      schemas, "One collective operation.",
      {
          row(&W::op, "op", "The operation.").required(),
          row(&W::size, "size", "The size as nccl-tests counts it: one rank's whole buffer.").required().positive(),
          row(&W::ranks, "ranks", "Devices that take part, from the first; left out, all.").positive(),
          algorithm<W>("Pins the algorithm; left out, the fastest."),
      });
}

}  // namespace

void add_workloads(Schemas& schemas) {
  add_operations(schemas);
  add_training(schemas);
  add_serving(schemas);
  add_distributions(schemas);
  add_rl(schemas);
  add_workload<TogetherWorkload, TogetherResults>(
      schemas, "Jobs that run at once. They share the links, and divide the devices.",
      {Rows<TogetherWorkload>()(&TogetherWorkload::jobs, "jobs", "Workloads, which then never run alone.").required()});
  add_tasks(schemas);
  add_hpcg(schemas);
  add_cg(schemas);
  add_sparse_lu(schemas);
  add_trace(schemas);
  add_collective(schemas);
  add_workload<KernelWorkload, KernelResults>(schemas, "One kernel on the fastest device that can run it.",
                                              {Rows<KernelWorkload>()(&KernelWorkload::op, "op", kOpDoc).required()});
}

}  // namespace table
}  // namespace xhs::inline ir
