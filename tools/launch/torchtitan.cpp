// torchtitan's flags are the fields of torchtitan/config/configs.py. What only its Python configuration sets is
// refused.
#include "tools/launch/trainers.h"

namespace xhs::tools::launch {
namespace {

constexpr std::string_view kVersion = "torchtitan 0.2.2 (commit b5bcd76)";

class Torchtitan {
 public:
  explicit Torchtitan(const Training& training)
      : training_(training),
        workload_(training.workload),
        plan_(training.plan),
        refusals_(training.refusals("torchtitan")),
        command_(training.torchrun() + " -m torchtitan.train") {}

  std::string write() {
    command_.ask("--module", "MODULE", "the family of the model, such as llama3");
    command_.ask("--config", "CONFIG", "the name of its configuration");
    add_data_parallelism();
    if (plan_.pp > 1) add_pipeline();
    add_model_parallelism();
    add_batches();
    add_switches();
    refusals_.raise();
    // Its parser would take a flag that follows a list for more of the list.
    std::vector<std::string> last = {text("activation-checkpoint:{}", name_of(plan_.recompute))};
    if (plan_.pp > 1)
      last.insert(last.begin(), "--parallelism.module_fqns_per_model_part " + join(chunk_modules(), " "));
    return training_.heading(kVersion, "MODULE and CONFIG name the model.", "--debug.moe_force_load_balance") +
           command_.print("", last);
  }

 private:
  /// FSDP always shards over the ranks of `cp`, and over so many of `dp`.
  void add_data_parallelism() {
    const bool sharded = plan_.zero >= 2;
    const Count shards = sharded ? std::max<Count>(1, plan_.shards() / plan_.cp) : 1;
    command_.add("--parallelism.data_parallel_shard_degree", shards);
    command_.add("--parallelism.data_parallel_replicate_degree", plan_.dp / shards);
    if (sharded) command_.add("--parallelism.fsdp_reshard_after_forward", plan_.zero == 3 ? "always" : "never");
    refusals_.add_if(plan_.zero == 1 && training_.replicas() > 1, "has no ZeRO stage 1", pin("zero = [2, 3]"));
    refusals_.add_if(plan_.zero == 0 && plan_.cp > 1, "always shards weights over `cp`", pin("zero = [2, 3]"));
    refusals_.add_if(sharded && plan_.shards() % plan_.cp != 0, "shards weights over all of `cp`",
                     "leave `shard_group` out");
    refusals_.add_if(plan_.ep > 1 && (shards * plan_.replica_width()) % plan_.ep != 0,
                     "deals experts only among ranks that shard the other weights", pin("zero = [2, 3]"));
  }

  /// The modules of each chunk, separated by commas.
  std::vector<std::string> chunk_modules() const {
    std::vector<std::string> chunks;
    Count layer = 0;
    for (const Count layers : training_.chunks) {
      std::vector<std::string> modules;
      if (chunks.empty()) modules.emplace_back("tok_embeddings");
      for (const Count end = layer + layers; layer < end; ++layer) modules.push_back(text("layers.{}", layer));
      if (chunks.size() + 1 == training_.chunks.size()) modules.insert(modules.end(), {"norm", "lm_head"});
      chunks.push_back(join(modules, ","));
    }
    return chunks;
  }

  /// Empty if it has none.
  std::string_view schedule() const {
    const bool looped = plan_.vp > 1;
    switch (plan_.schedule) {
      case Schedule::OneFOneB:
      case Schedule::Interleaved: return looped ? "Interleaved1F1B" : "1F1B";
      case Schedule::GPipe: return looped ? "" : "GPipe";
      case Schedule::ZeroBubble: return looped ? "InterleavedZeroBubble" : "";
      default: return "";  // its DualPipeV folds the pipeline, and so places the layers otherwise
    }
  }

  void add_pipeline() {
    const Count micro_batches = training_.global_batch / (plan_.dp * plan_.micro_batch);

    command_.add("--parallelism.pipeline_parallel_schedule", schedule());
    command_.add("--parallelism.num_pp_microbatches", micro_batches);
    refusals_.add_if(schedule().empty(), text("has no schedule `{}` with `vp = {}`", name_of(plan_.schedule), plan_.vp),
                     pin("schedule = [one_f_one_b, interleaved]"));
    refusals_.add_if(micro_batches < plan_.pp, "needs a micro-batch for each stage", "pin a smaller `pp`");
    refusals_.add_if(plan_.vp > 1 && micro_batches % plan_.pp != 0,
                     text("interleaves only whole rounds, and {} micro-batches are no multiple of `pp`", micro_batches),
                     pin("vp = 1"));
    refusals_.add_if(training_.data_outermost(), "has no order `dp_outermost`", pin("order = pp_outermost"));
    refusals_.add_if(workload_.model.mtp_layers > 0, "has no flag that places `mtp_layers` in a pipeline",
                     pin("pp = 1"));
  }

  void add_model_parallelism() {
    command_.add("--parallelism.pipeline_parallel_degree", plan_.pp);
    command_.add("--parallelism.tensor_parallel_degree", plan_.tp);
    command_.add("--parallelism.context_parallel_degree", plan_.cp);
    if (plan_.tp > 1)
      command_.add(plan_.sequence_parallel ? "--parallelism.enable_sequence_parallel"
                                           : "--parallelism.no_enable_sequence_parallel");
    if (training_.overlaps_tensor_traffic()) {
      command_.add("--compile.enable");
      command_.add("--compile.enable_async_tensor_parallel");
    }
    refusals_.add_if(plan_.cp > 1 && workload_.sequence % (2 * plan_.cp) != 0,
                     "needs a `sequence` that is a multiple of 2 x `cp`", pin("cp = 1"));
    if (!training_.sparse()) return;
    command_.add("--parallelism.expert_parallel_degree", plan_.ep);
    const Count sliced = plan_.ep > 1 ? 1 : plan_.tp;
    refusals_.add_if(plan_.etp != sliced, "slices experts by `tp` without `ep`, and not at all with it",
                     pin(text("etp = {}", sliced)));
  }

  void add_batches() {
    command_.add("--training.max_context_length", workload_.sequence);
    command_.add("--training.num_tokens_per_microbatch_per_dp_rank", plan_.micro_batch * workload_.sequence);
    command_.add("--training.num_tokens_per_train_step", training_.global_batch * workload_.sequence);
    command_.add("--training.mixed_precision_param", workload_.precision == Dtype::Fp32 ? "float32" : "bfloat16");
    refusals_.add_if(workload_.precision != Dtype::Bf16 && workload_.precision != Dtype::Fp32,
                     text("has no flag for {}", dtype_name(workload_.precision)), "use `precision = bf16`");
  }

  void add_switches() {
    const bool graphs = training_.graphs() != Graphs::None;
    command_.add(graphs ? "--training.no_disable_cuda_graphs" : "--training.disable_cuda_graphs");
    refusals_.add_if(graphs && (training_.graphs() == Graphs::Partial || plan_.pp > 1 || plan_.ep > 1),
                     "has only `full` graphs, without `pp` and `ep`", pin("cuda_graphs = none"));
    if (plan_.narrow_moments == true) command_.add("--optimizer.implementation", "fused_opt_states_bf16");
    const auto no_flag_if = [&](bool used, std::string_view field, std::string_view otherwise) {
      refusals_.add_if(used, text("has no flag for this `{}`", field),
                       otherwise.empty() ? Fix(text("leave `{}` out", field)) : pin(text("{} = {}", field, otherwise)));
    };
    no_flag_if(plan_.dispatcher.value_or(Dispatcher::AllToAll) != Dispatcher::AllToAll, "dispatcher", "alltoall");
    no_flag_if(plan_.a2a_overlap == true, "a2a_overlap", "false");
    no_flag_if(plan_.fused_experts == true, "fused_experts", "false");
    no_flag_if(plan_.narrow_gradients == true, "narrow_gradients", "false");
    no_flag_if(plan_.offload_activations == true, "offload_activations", "false");
    no_flag_if(plan_.recompute_modules.has_value(), "recompute_modules", "");
    no_flag_if(plan_.recompute_layers.has_value(), "recompute_layers", "");
    no_flag_if(training_.sparse() && workload_.routing == Balance::Padded, "routing", "");
    refusals_.add_if(plan_.offload_to.host, "offloads the optimizer only together with weights and gradients",
                     pin("offload = none"));
  }

  const Training& training_;
  const TrainingWorkload& workload_;
  const ChosenPlan& plan_;
  Refusals refusals_;
  CommandLine command_;
};

}  // namespace

std::string for_torchtitan(const Training& training) { return Torchtitan(training).write(); }

}  // namespace xhs::tools::launch
