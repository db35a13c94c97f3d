// Models, operations and workloads.
#include "ir/space/tables/table.h"

namespace xhs::inline ir::table {
namespace {

Field size(std::string_view name, std::string_view doc) { return whole(name, doc).positive(); }
Field result(Field field) { return std::move(field).is(Role::Result); }
Field dtype(std::string_view name, std::string_view doc) { return one_of(name, dtype_choices(), doc); }
Field block(std::string_view name, const Schema* schema, std::string_view doc) {
  return Field{name, Type::object(*schema), doc}.as_block();
}
Field on() { return anything("on", "The parts of the system that it runs on; left out, all."); }

Fields workload() {
  return {
      on(),
      anything("failed", "Devices or ports of the system that are out of service."),
      anything("slow", "Devices or ports of the system that run at `slow_speed`."),
      efficiency("slow_speed", 0.5, "The share of their speed that `slow` parts keep."),
      result(quantity<Time>("time", "Time for the whole workload.")),
      result(quantity<Energy>("energy", "Simulated draw over that time, without cooling.")),
      result(quantity<Time>("exposed_communication",
                            "Communication that no compute hides, in a step, a collective or a trace.")),
      result(number("speedup", "Against the baseline.")),
      result(whole("devices_used", "Devices that take part.")),
  };
}

void add_models(Schemas& schemas) {
  add(schemas, {"mla",
                Kind::Attention,
                "Multi-head latent attention.",
                {
                    whole("q_rank", "Width of the compressed query; 0 if it is not compressed.").otherwise(0),
                    size("kv_rank", "Width of the compressed keys and values.").required(),
                    size("rope_dim", "Width of a head's rotary part.").otherwise(64),
                    size("nope_dim", "Width of the rest of a query or key head.").otherwise(128),
                    size("value_dim", "Width of a value head.").otherwise(128),
                },
                true});
  add(schemas,
      {"model",
       Kind::Model,
       "A decoder-only transformer.",
       {
           size("layers", "Transformer layers.").required(),
           size("hidden", "Width of the residual stream.").required(),
           size("heads", "Query heads.").required(),
           size("kv_heads", "Key and value heads; left out, `heads`."),
           size("head_dim", "Width of a head; left out, `hidden / heads`."),
           size("ffn", "Inner width of a dense MLP; left out, 4 times `hidden`."),
           size("vocab", "Vocabulary size.").required(),
           flag("gated", "Whether an MLP has three matrices rather than two.").otherwise(true),
           flag("tied_embeddings", "Whether the output head shares the embedding's weights.").otherwise(false),
           whole("experts", "Routed experts in a layer; 0 for a dense model.").otherwise(0),
           whole("top_k", "Experts that each token visits.").otherwise(0),
           whole("expert_ffn", "Inner width of an expert; left out, `ffn`."),
           whole("shared_experts", "Further experts that every token visits.").otherwise(0),
           whole("dense_layers", "Leading layers with a dense MLP in place of experts.").otherwise(0),
           size("sliding_window", "Tokens that a windowed layer looks back over.").or_none(),
           whole("full_attention_every", "With a window, every nth layer still sees everything; 0 for none.")
               .otherwise(0),
           instance("latent_attention", Kind::Attention, "`mla(...)`, in place of grouped-query attention.").or_none(),
           whole("other_parameters", "Weights that the shape does not imply: biases, position tables, further norms.")
               .otherwise(0),
           whole("parameters", "All weights.").is(Role::Total),
           whole("active_parameters", "The weights that one token uses.").is(Role::Total),
       }});
}

void add_operations(Schemas& schemas) {
  const Field type = dtype("dtype", "The operands' type.").otherwise(Choice{"bf16"});
  add(schemas, {"gemm",
                Kind::Op,
                "An m x k matrix times a k x n matrix.",
                {size("m", "Rows.").required(), size("n", "Columns.").required(),
                 size("k", "Inner dimension.").required(), type},
                true});
  add(schemas, {"attention",
                Kind::Op,
                "Fused causal attention.",
                {
                    one_of("phase", {"prefill", "decode"}, "All tokens at once, or one new token.").required(),
                    size("batch", "Sequences.").required(),
                    size("sequence", "Tokens in each.").required(),
                    size("heads", "Query heads.").required(),
                    size("kv_heads", "Key and value heads; left out, `heads`."),
                    size("head_dim", "Width of a head.").otherwise(128),
                    type,
                },
                true});
  add(schemas, {"stream",
                Kind::Op,
                "Any work, by its counts.",
                {quantity<Flops>("flops", "Arithmetic.").otherwise(Flops{}),
                 quantity<Bytes>("bytes", "Memory traffic.").otherwise(Bytes{}), type},
                true});
}

void add_training(Schemas& schemas) {
  const Schema* plan = add(
      schemas,
      {"training plan",
       Kind::Plan,
       "One value pins a field, a list is searched, and so is a field left out.",
       {
           size("tp", "Tensor-parallel width.").searched(),
           size("pp", "Pipeline stages.").searched(),
           size("dp", "Data-parallel replicas.").searched(),
           size("cp", "Context-parallel width.").searched(),
           size("ep", "Expert-parallel width.").searched(),
           size("etp", "Tensor-parallel width inside an expert.").searched(),
           size("vp", "Chunks of layers on each stage.").searched(),
           size("micro_batch", "Sequences in a micro-batch.").searched(),
           whole("zero", "ZeRO stage, 0 to 3.").searched(),
           one_of("recompute", {"selective", "full"}, "What the backward pass computes again.").or_none().searched(),
           flag("sequence_parallel", "Whether norms and residuals are split over `tp` too.").searched(),
           one_of("schedule", {"gpipe", "one_f_one_b", "interleaved", "zero_bubble"}, "The pipeline's schedule.")
               .searched(),
           anything("offload", "Where the optimizer's state lives: `none`, `host` or a memory part. Left out, `none`.")
               .with_keywords({"host"})
               .or_none()
               .searched(),
           size("per_domain", "Devices used of each scale-up domain; left out, all or the largest power of two.")
               .searched(),
           one_of("order", {"pp_outermost", "dp_outermost"}, "Which axis spans the most distant devices.").searched(),
       }});
  add(schemas,
      {"training", Kind::Workload, "Training a model.",
       Fields{
           instance("model", Kind::Model, "The model.").required(),
           size("sequence", "Tokens in a sequence.").required(),
           size("global_batch", "Sequences in a step.").required(),
           dtype("precision", "The type of the linear layers' arithmetic.").otherwise(Choice{"bf16"}),
           number("tokens", "Tokens to train on; left out, one step.").positive(),
           instance("software", Kind::Software, "The framework; left out, a generic modern one."),
           size("sync_every", "Steps between exchanges of gradients across sites.").otherwise(1),
           number("routing_imbalance", "The busiest expert's load over the mean.")
               .within(Bound::AtLeastOne)
               .otherwise(1),
           share("memory_margin", 0.1, "The share of memory that the search leaves free."),
           quantity<Bandwidth>("checkpoint_bandwidth", "Each device's rate to checkpoint storage.")
               .positive()
               .otherwise(Bandwidth{0.25e9}),
           quantity<Time>("restart_time", "From a failure to running again, without reading the checkpoint.")
               .otherwise(Time{600}),
           block("plan", plan, "How the work is divided."),
           result(quantity<Time>("step_time", "Time for one step.")),
           result(quantity<Rate>("tokens_per_s", "Tokens a second.")),
           result(number("mfu", "Model FLOPs, causal and without recomputation, over the peak of the devices used.")),
           result(quantity<Bytes>("peak_memory", "The most that any device holds.")),
           result(quantity<Time>("checkpoint_interval", "The best time between checkpoints, if any part can fail.")),
           result(number("goodput", "The useful share of `time_to_train`.")),
           result(quantity<Time>("time_to_train", "`time` with failures, restarts and checkpoints.")),
       } + workload()});
}

void add_serving(Schemas& schemas) {
  const Fields widths = {
      size("tp", "Tensor-parallel width.").searched(),
      size("pp", "Pipeline stages.").searched(),
      size("ep", "Expert-parallel width.").searched(),
      size("replicas", "Copies of the model.").searched(),
      size("max_batch", "The most requests in flight on a replica.").searched(),
  };
  const Schema* pool = add(schemas, {"serving pool", Kind::Plan, "The devices of one phase.", widths + Fields{on()}});
  const Schema* plan = add(
      schemas,
      {"serving plan", Kind::Plan, "One pool, or separate `prefill` and `decode` pools.",
       widths +
           Fields{
               block("prefill", pool, "The pool that reads prompts."),
               block("decode", pool, "The pool that generates."),
               flag("separate",
                    "Whether the phases have pools of their own; left out, only if `prefill` or `decode` is written.")
                   .searched(),
               anything("offload", "Where KV cache that does not fit goes: `none`, `host` or a memory part.")
                   .with_keywords({"host"})
                   .or_none()}});
  add(schemas,
      {"serving", Kind::Workload, "Serving a model.",
       Fields{
           instance("model", Kind::Model, "The model.").required(),
           size("input_tokens", "Tokens in a prompt."),
           size("output_tokens", "Tokens in an answer."),
           string("requests", "A trace of requests, in place of the two lengths."),
           dtype("weights", "The weights' type.").otherwise(Choice{"bf16"}),
           dtype("activations", "The type of the linear layers' arithmetic; left out, that of `weights`."),
           dtype("kv_cache", "The cache's type; left out, 16 bits.").otherwise(Choice{"bf16"}),
           whole("shared_prefix", "Tokens at the start of every prompt that are the same.").otherwise(0),
           whole("draft_tokens", "Tokens guessed ahead in each iteration, for speculative decoding.").otherwise(0),
           share("acceptance_rate", 0.7, "The chance that a guess is kept, if those before it were."),
           instance("draft_model", Kind::Model, "What guesses; left out, one more layer and the head.").or_none(),
           number("routing_imbalance", "The busiest device's load of experts over the mean.")
               .within(Bound::AtLeastOne)
               .otherwise(1),
           instance("software", Kind::Software, "The engine."),
           quantity<Time>("max_ttft", "Bound on the 99th percentile of the time to the first token.").positive(),
           quantity<Time>("max_tpot", "Bound on the 99th percentile of the time for each further token.").positive(),
           size("concurrency", "Requests in flight."),
           quantity<Rate>("rate", "Arrivals; it speeds up or slows down a trace.").positive(),
           number("burstiness",
                  "The standard deviation of the time between arrivals over its mean: 1 is Poisson, 0 even.")
               .otherwise(1),
           flag("recorded_arrivals", "Whether a trace's times are replayed; otherwise only its requests are used.")
               .otherwise(true),
           size("samples", "The fewest requests measured after the warm-up.").otherwise(2000),
           block("plan", plan, "How the work is divided."),
           result(quantity<Time>("ttft", "Mean time to the first token.")),
           result(quantity<Time>("tpot", "Mean time for each further token.")),
           result(quantity<Time>("ttft_p99", "99th percentile of `ttft`.")),
           result(quantity<Time>("tpot_p99", "99th percentile of `tpot`.")),
           result(quantity<Rate>("tokens_per_s", "Output tokens a second.")),
           result(quantity<Bytes>("peak_memory", "The most that any device holds.")),
           result(
               quantity<Money>("cost_per_million_tokens", "Its share of `tco` over the output tokens of a lifetime.")),
           result(quantity<Energy>("energy_per_token", "Simulated draw over `tokens_per_s`.")),
           result(quantity<Rate>("requests_per_s", "Requests carried.")),
           result(number("requests_in_flight", "Their mean number, queued ones included.")),
           result(number("prefix_hit_rate", "The share of prompts' tokens that were found in a cache.")),
           result(quantity<Time>("kv_transfer_time", "Mean time for a cache to go from `prefill` to `decode`.")),
       } + workload()});
}

void add_others(Schemas& schemas) {
  const Field flops = result(quantity<Flops>("flops", "Arithmetic done."));
  const Field flop_rate = result(quantity<FlopRate>("flop_rate", "Arithmetic over `time`."));
  const Field op = instance("op", Kind::Op, "`gemm(...)`, `attention(...)` or `stream(...)`.");
  add(schemas,
      {"task",
       Kind::Task,
       "One task of a `tasks` workload.",
       {op, anything("time", "Its measured time, or a map from devices to times."),
        anything("runs_on", "`cpu`, `accelerator`, or the devices that can run it.")
            .with_keywords({"cpu", "accelerator"}),
        quantity<Bytes>(
            "memory",
            "What it needs while it runs, beside its edges; left out, the operands of a `gemm` or an `attention`.")
            .or_none(),
        quantity<Bytes>("holds", "What stays on its device throughout, such as weights or a table.").otherwise(Bytes{}),
        one_of("collective", {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast"},
               "Makes it an exchange from the tasks before it to those after it."),
        quantity<Bytes>("size", "A collective's size, as nccl-tests counts it.").positive()}});
  const Fields mapped =
      Fields{one_of("mapper", {"local_search", "heft", "peft"}, "What places and orders the tasks.")
                 .otherwise(Choice{"local_search"}),
             result(quantity<Time>("lower_bound", "No schedule is shorter.")),
             result(quantity<Time>("longest_chain",
                                   "The longest path, with each task on its best device and nothing sent.")),
             result(whole("task_count", "Tasks that were mapped.")),
             result(quantity<Bytes>("peak_memory", "The most that any device holds."))} +
      workload();
  add(schemas, {"tasks", Kind::Workload, "A graph of `task` and `edge` members.",
                Fields{string("file", "A workflow in WfFormat, in place of members."),
                       result(anything("schedule", "Where and when each task ran."))} +
                    mapped});
  add(schemas,
      {"hpcg", Kind::Workload, "The HPCG benchmark.",
       Fields{list_of(size("grid", "The global grid, `[nx, ny, nz]`.").required()),
              size("iterations", "Iterations.").otherwise(50),
              size("ranks", "Devices that take part, the fastest first; left out, the number that is fastest."),
              result(quantity<Bytes>("peak_memory", "The most that any device holds.")), flops, flop_rate} +
           workload()});
  add(schemas,
      {"sparse_lu", Kind::Workload, "A sparse direct factorisation.",
       Fields{string("matrix", "A Matrix Market file."),
              list_of(size("grid", "In its place, the sides of a grid with a 5-point or 7-point stencil.")),
              size("block", "Block size.").otherwise(256),
              one_of("ordering", {"amd", "metis", "natural"}, "The fill-reducing order.").otherwise(Choice{"amd"}),
              flops, flop_rate, result(whole("fill", "Entries of L, with the diagonal."))} +
           mapped});
  add(schemas,
      {"trace", Kind::Workload, "A Chakra execution trace.",
       Fields{
           string("chakra", "The prefix of the files `PREFIX.RANK.et`.").required(),
           string("groups", "A JSON file of communicator groups."),
           one_of("compute", {"recorded", "flop_counts"},
                  "What times a compute node; left out, its duration where it has one."),
           dtype("dtype", "The type that FLOP counts are priced in, and of elements where a trace counts those.")
               .otherwise(Choice{"bf16"}),
           one_of("algorithm", {"ring", "tree", "halving_doubling", "direct", "hierarchical", "in_network"},
                  "Pins the collectives' algorithm; left out, the fastest."),
           result(quantity<Bytes>("peak_memory", "The most that one rank's operations in progress hold at once.")),
           result(whole("nodes", "Nodes of all ranks.")),
       } + workload()});
  add(schemas,
      {"collective", Kind::Workload, "One collective operation.",
       Fields{
           one_of("op", {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv"},
                  "The operation.")
               .required(),
           quantity<Bytes>("size", "The size as nccl-tests counts it: one rank's whole buffer.").required().positive(),
           size("ranks", "Devices that take part, from the first; left out, all."),
           one_of("algorithm", {"ring", "tree", "halving_doubling", "direct", "hierarchical", "in_network"},
                  "Pins the algorithm; left out, the fastest."),
           result(quantity<Bandwidth>("bus_bandwidth", "As nccl-tests computes it.")),
       } + workload()});
  add(schemas, {"kernel", Kind::Workload, "One kernel on the fastest device that can run it.",
                Fields{Field(op).required(), flops, flop_rate} + workload()});
}

}  // namespace

void add_workloads(Schemas& schemas) {
  add_models(schemas);
  add_operations(schemas);
  add_training(schemas);
  add_serving(schemas);
  add_others(schemas);
}

}  // namespace xhs::inline ir::table
