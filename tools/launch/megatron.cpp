// Megatron-LM's flags are those of megatron/training/arguments.py and of the configurations that it makes flags from.
// Its refusals are the assertions of `validate_args`, `TransformerConfig` and `initialize_model_parallel`.
#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "tools/launch/trainers.h"

namespace xhs::tools::launch {
namespace {

constexpr std::string_view kVersion = "Megatron-LM 0.20.0 (commit d98e8a6)";

class Megatron {
 public:
  explicit Megatron(const Training& training)
      : training_(training),
        workload_(training.workload),
        plan_(training.plan),
        refusals_(training.refusals("Megatron-LM")),
        command_(training.torchrun() + " pretrain_gpt.py") {}

  std::string write() {
    add_division();
    add_pipeline();
    add_optimizer();
    add_precision();
    add_recomputation();
    if (training_.sparse()) add_experts();
    add_graphs();
    if (plan_.offload_activations == true) add_activation_offload();
    refusals_.raise();
    return training_.heading(kVersion, "Its arguments give the model and the data.",
                             "--moe-router-force-load-balancing") +
           command_.print();
  }

 private:
  bool overlaps_dispatch() const { return plan_.a2a_overlap == true; }
  bool recomputes(Module module) const { return llvm::is_contained(modules_, module); }

  void add_division() {
    command_.add("--tensor-model-parallel-size", plan_.tp);
    command_.add("--context-parallel-size", plan_.cp);
    command_.add("--pipeline-model-parallel-size", plan_.pp);
    command_.add("--micro-batch-size", plan_.micro_batch);
    command_.add("--global-batch-size", training_.global_batch);
    command_.add("--seq-length", workload_.sequence);
    if (plan_.tp > 1 && plan_.sequence_parallel) command_.add("--sequence-parallel");
    if (training_.overlaps_tensor_traffic()) command_.add("--tp-comm-overlap");
    if (training_.data_outermost()) command_.add("--use-tp-pp-dp-mapping");
    // It insists on one queue of kernels before Blackwell, except where FSDP or the overlap of experts needs several.
    if (plan_.replica_width() > 1 && plan_.zero < 2 && !overlaps_dispatch())
      command_.set("CUDA_DEVICE_MAX_CONNECTIONS", "1");
    refusals_.add_if(plan_.cp > 1 && workload_.sequence % (2 * plan_.cp) != 0,
                     "needs a `sequence` that is a multiple of 2 x `cp`", pin("cp = 1"));
  }

  /// `Et*3|t*4|t*3mL`: the embedding, the layers of each chunk, those that predict further tokens, and the loss.
  std::string layout() {
    std::vector<Count> layers = training_.chunks;
    const Count predicting = std::accumulate(layers.begin(), layers.end(), Count{0}) - workload_.model.layers;
    layers.back() -= predicting;
    refusals_.add_if(layers.back() < 0, "needs all `mtp_layers` in one chunk", "pin a smaller `vp` or `pp`");
    std::vector<std::string> chunks;
    chunks.reserve(layers.size());
    for (const Count count : layers) chunks.push_back(count > 0 ? text("t*{}", count) : "");
    return text("E{}{}L", join(chunks, "|"), std::string(workload_.model.mtp_layers, 'm'));
  }

  void add_pipeline() {
    if (workload_.model.mtp_layers > 0) command_.add("--mtp-num-layers", workload_.model.mtp_layers);
    if (plan_.pp == 1) return;
    command_.add("--pipeline-model-parallel-layout", layout());
    refusals_.add_if(plan_.schedule != Schedule::OneFOneB && plan_.schedule != Schedule::Interleaved,
                     text("has no schedule `{}`", name_of(plan_.schedule)),
                     pin("schedule = [one_f_one_b, interleaved]"));
    const Count micro_batches = training_.global_batch / (plan_.dp * plan_.micro_batch);
    refusals_.add_if(plan_.vp > 1 && micro_batches % plan_.pp != 0,
                     text("interleaves only whole rounds, and {} micro-batches are no multiple of `pp`", micro_batches),
                     pin("vp = 1"));
    refusals_.add_if(has_role(workload_.model, WeightRole::Recurrent),
                     "takes the stages of a hybrid model only within the model's own --hybrid-layer-pattern",
                     pin("pp = 1"));
  }

  void add_optimizer() {
    const bool on_host = plan_.offload_to.host;
    const bool narrow_moments = plan_.narrow_moments == true;
    // On one rank, the distributed optimizer is the plain one.
    const bool distributed = plan_.zero > 0 || (training_.replicas() == 1 && (on_host || narrow_moments));
    if (distributed) command_.add("--use-distributed-optimizer");
    if (plan_.zero >= 2) {
      command_.add("--use-megatron-fsdp");
      command_.add("--data-parallel-sharding-strategy", plan_.zero == 2 ? "optim_grads" : "optim_grads_params");
      command_.add("--ckpt-format", "fsdp_dtensor");
    }
    if (plan_.zero > 0 && plan_.sharded_among)
      command_.add("--num-distributed-optimizer-instances", training_.replicas() / *plan_.sharded_among);
    if (training_.replicas() > 1 && training_.software.dp_overlap > 0) {
      command_.add("--overlap-grad-reduce");
      if (distributed) command_.add("--overlap-param-gather");
    }
    if (plan_.narrow_gradients == true || training_.software.gradient_bytes <= 2) command_.add("--grad-reduce-in-bf16");
    if (on_host || narrow_moments) command_.add("--use-precision-aware-optimizer");
    if (on_host) command_.add("--optimizer-cpu-offload");
    if (narrow_moments) {
      command_.add("--exp-avg-dtype", "bf16");
      command_.add("--exp-avg-sq-dtype", "bf16");
    }
    refusals_.add_if((on_host || narrow_moments) && !distributed,
                     "has `offload` and `narrow_moments` only in its distributed optimizer", pin("zero = 1"));
  }

  void add_precision() {
    const Dtype precision = workload_.precision;
    if (precision == Dtype::Fp32) return;
    command_.add(precision == Dtype::Fp16 ? "--fp16" : "--bf16");
    if (plain_type(precision) == Dtype::Fp8) {
      command_.add("--fp8-format", precision == Dtype::Fp8 ? "hybrid" : "e4m3");
      command_.add("--fp8-recipe", precision == Dtype::Fp8     ? "tensorwise"
                                   : precision == Dtype::Mxfp8 ? "mxfp8"
                                                               : "blockwise");
    } else if (precision == Dtype::Fp4 || precision == Dtype::Nvfp4) {
      command_.add("--fp4-format", "e2m1");
      command_.add("--fp4-recipe", "nvfp4");
    } else {
      refusals_.add_if(precision != Dtype::Bf16 && precision != Dtype::Fp16,
                       text("does not train in {}", dtype_name(precision)), "use another `precision`");
    }
  }

  void add_recomputation() {
    if (plan_.recompute == Recompute::None) return;
    command_.add("--recompute-granularity", name_of(plan_.recompute));
    if (plan_.recompute == Recompute::Full) {
      // It counts these layers in each chunk, and a plan in each stage.
      const Count layers = plan_.recompute_layers.value_or(plan_.vp);
      command_.add("--recompute-method", plan_.recompute_layers ? "block" : "uniform");
      command_.add("--recompute-num-layers", layers / plan_.vp);
      refusals_.add_if(layers % plan_.vp != 0, "recomputes equally many layers of each chunk",
                       "pin `recompute_layers` to a multiple of `vp`");
      return;
    }
    constexpr std::string_view kNames[] = {"core_attn", "layernorm", "moe_act", "mla_up_proj", "mlp", "moe"};
    static_assert(std::size(kNames) == std::size(kModuleNames));
    modules_ = plan_.recompute_modules.value_or(training_.software.flash_attention
                                                    ? std::vector{Module::Norms, Module::Activations}
                                                    : std::vector{Module::CoreAttention});
    std::vector<std::string> names;
    for (const Module module : modules_) {
      const bool absent =
          module == Module::LatentUp ? !workload_.model.latent : module == Module::Experts && !training_.sparse();
      if (!absent) names.emplace_back(kNames[static_cast<int>(module)]);
    }
    command_.add_list("--recompute-modules", names);
    refusals_.add_if(names.empty(), "has none of the `recompute_modules` in this model", pin("recompute = none"));
    refusals_.add_if(recomputes(Module::Activations) && !training_.sparse(),
                     "recomputes `activation_functions` alone only in experts", pin("recompute_modules = [norms]"));
  }

  void add_experts() {
    command_.add("--expert-model-parallel-size", plan_.ep);
    command_.add("--expert-tensor-parallel-size", plan_.etp);
    command_.add("--moe-grouped-gemm");
    const Dispatcher dispatcher = plan_.dispatcher.value_or(Dispatcher::AllToAll);
    command_.add("--moe-token-dispatcher-type", dispatcher == Dispatcher::AllToAll ? "alltoall" : "flex");
    if (dispatcher != Dispatcher::AllToAll) command_.add("--moe-flex-dispatcher-backend", name_of(dispatcher));
    if (workload_.routing == Balance::Padded) {
      command_.add("--moe-expert-capacity-factor", 1);
      command_.add("--moe-pad-expert-input-to-capacity");
      refusals_.add_if(dispatcher == Dispatcher::DeepEp, "does not pad experts under `deepep`",
                       pin("dispatcher = [alltoall, hybridep]"));
    }
    if (plan_.fused_experts == true) {
      command_.add("--use-transformer-engine-op-fuser");
      command_.set("NVTE_CUTEDSL_FUSED_GROUPED_MLP", "1");
    }
    refusals_.add_if(plan_.tp > 1 && !plan_.sequence_parallel,
                     "needs `sequence_parallel` for experts with `tp` above 1", pin("sequence_parallel = true"));
    refusals_.add_if(training_.data_outermost() && plan_.ep * plan_.etp != plan_.replica_width(),
                     "takes `dp_outermost` only where ep x etp is tp x cp", pin("order = pp_outermost"));
    if (!overlaps_dispatch()) return;
    command_.add("--overlap-moe-expert-parallel-comm");
    const auto refuse_overlap_if = [&](bool refused, std::string_view with) {
      refusals_.add_if(refused, text("has no `a2a_overlap` {}", with), pin("a2a_overlap = false"));
    };
    refuse_overlap_if(plan_.pp > 1 && plan_.vp == 1, "in a pipeline that is not interleaved");
    refuse_overlap_if(plan_.recompute == Recompute::Full || recomputes(Module::Experts), "with recomputed experts");
    refuse_overlap_if(workload_.model.mtp_layers > 1, "with several `mtp_layers`");
    refuse_overlap_if(workload_.precision == Dtype::Fp32, "in fp32");
  }

  void add_graphs() {
    const bool sparse = training_.sparse();
    if (training_.graphs() == Graphs::Partial) {
      command_.add("--cuda-graph-impl", "transformer_engine");
      command_.add_list("--cuda-graph-modules", sparse
                                                    ? std::vector<std::string>{"attn", "moe_router", "moe_preprocess"}
                                                    : std::vector<std::string>{"attn", "mlp"});
      refusals_.add_if(plan_.recompute == Recompute::Full || recomputes(Module::Experts),
                       "has no `partial` graphs with whole layers or experts recomputed", pin("cuda_graphs = none"));
    } else if (training_.graphs() == Graphs::Full) {
      command_.add("--cuda-graph-impl", "full_iteration");
      command_.add("--no-check-for-nan-in-loss-and-grad");
      if (!sparse || workload_.routing == Balance::Padded) return;
      command_.ask("--moe-expert-rank-capacity-factor", "RANK_CAPACITY", "the most tokens of a rank over the mean");
      refusals_.add_if(plan_.dispatcher != Dispatcher::HybridEp || plan_.fused_experts != true,
                       "has `full` graphs of unpadded experts only with `hybridep` and `fused_experts`",
                       pin("cuda_graphs = [none, partial]"));
    }
  }

  void add_activation_offload() {
    std::vector<std::string> modules = {"attn_norm", "qkv_linear", "core_attn", "attn_proj", "mlp_norm"};
    if (training_.sparse()) modules.insert(modules.end(), {"expert_fc1", "moe_act"});
    command_.add("--fine-grained-activation-offloading");
    command_.add_list("--offload-modules", modules);
    command_.set("NVTE_CPU_OFFLOAD_V1", "1");
    const auto refuse_offload_if = [&](bool refused, std::string_view with) {
      refusals_.add_if(refused, text("has no `offload_activations` {}", with), pin("offload_activations = false"));
    };
    refuse_offload_if(!training_.sparse(), "for a dense feed-forward block");
    refuse_offload_if(plan_.recompute == Recompute::Full || recomputes(Module::Experts), "with recomputed experts");
    if (training_.graphs() == Graphs::Full)
      command_.ask("--fine-grained-offloading-max-inflight-offloads", "OFFLOADS", "the most offloads in flight");
  }

  const Training& training_;
  const TrainingWorkload& workload_;
  const ChosenPlan& plan_;
  Refusals refusals_;
  CommandLine command_;
  std::vector<Module> modules_;  ///< that `selective` repeats
};

}  // namespace

std::string for_megatron(const Training& training) { return Megatron(training).write(); }

}  // namespace xhs::tools::launch
