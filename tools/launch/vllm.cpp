// vLLM's flags are those of vllm/engine/arg_utils.py. Its sizes and caps are of one copy of attention.
#include "tools/launch/engines.h"

namespace xhs::tools::launch {
namespace {

void add_experts(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const PoolPlan& plan = worker.plan;
  if (plan.ep == 1) return;
  command.add("--enable-expert-parallel");
  refusals.add_if(plan.ep != worker.stage_width(), "deals experts among all of a stage's devices or none",
                  pin(text("ep = [1, {}]", worker.stage_width())));
  if (plan.redundant_experts) {
    command.add("--enable-eplb");
    command.add("--eplb-config", text(R"({{"num_redundant_experts":{}}})", *plan.redundant_experts));
  }
  const std::optional<ServingDispatcher> dispatcher = worker.dispatcher();
  if (!dispatcher) return;
  const bool deep_ep =
      dispatcher == ServingDispatcher::DeepEpNormal || dispatcher == ServingDispatcher::DeepEpLowLatency;
  command.add("--all2all-backend", !deep_ep                                        ? "allgather_reducescatter"
                                   : dispatcher == ServingDispatcher::DeepEpNormal ? "deepep_high_throughput"
                                                                                   : "deepep_low_latency");
  refusals.add_if(dispatcher == ServingDispatcher::HybridEp, "has no dispatcher `hybridep`",
                  pin("dispatcher = deepep_low_latency"));
  if (plan.two_batch_overlap != true) return;
  command.add("--enable-dbo");
  refusals.add_if(!deep_ep, "has `two_batch_overlap` only with DeepEP", pin("two_batch_overlap = false"));
}

void add_cache(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const Software& software = worker.software;
  const Dtype type = worker.kv_cache;
  command.add("--kv-cache-dtype", type == Dtype::Fp8 ? "fp8" : type == Dtype::Fp16 ? "float16" : "bfloat16");
  refusals.add_if(type != Dtype::Fp8 && type != Dtype::Fp16 && type != Dtype::Bf16,
                  text("has no flag for a cache in {}", dtype_name(type)), "use `kv_cache = fp8`");
  command.add("--gpu-memory-utilization", text("{:.4g}", software.usable_memory));
  command.add("--block-size", software.block_tokens);
  command.add(software.prefix_caching ? "--enable-prefix-caching" : "--no-enable-prefix-caching");
  if (worker.host_cache) {
    constexpr double kGiB = 1 << 30;
    command.add("--kv-offloading-size", static_cast<Count>(worker.host_cache->value * real(worker.plan.tp) / kGiB));
  }
}

void add_draft(const Worker& worker, CommandLine& command) {
  const Worker::Draft draft = worker.draft();
  if (draft == Worker::Draft::None) return;
  command.add("--speculative-config.method", draft == Worker::Draft::OwnLayers ? "mtp"
                                             : draft == Worker::Draft::Head    ? "eagle"
                                                                               : "draft_model");
  command.add("--speculative-config.num_speculative_tokens", worker.workload.draft_tokens);
  if (draft != Worker::Draft::OwnLayers)
    command.ask("--speculative-config.model", "DRAFT", "the checkpoint of the draft");
}

}  // namespace

void add_vllm_flags(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const PoolPlan& plan = worker.plan;
  command.add("--served-model-name", worker.workload.model.name);
  command.add("--dtype", worker.activations == Dtype::Fp16 ? "float16" : "bfloat16");
  command.add("--tensor-parallel-size", plan.tp);
  command.add("--pipeline-parallel-size", plan.pp);
  command.add("--data-parallel-size", plan.attention_dp);
  if (plan.pp > 1) command.set("VLLM_PP_LAYER_PARTITION", worker.partition());
  if (plan.cp > 1) command.add("--prefill-context-parallel-size", plan.cp);
  refusals.add_if(plan.cp > 1 && !worker.workload.model.latent, "has `cp` only for latent attention", pin("cp = 1"));
  add_experts(worker, command, refusals);

  const bool chunks = worker.software.chunked_prefill;
  command.add("--max-num-seqs", worker.requests_per_copy());
  command.add("--max-num-batched-tokens", worker.token_budget);
  command.add("--max-model-len", worker.context_with(worker.workload.draft_tokens));
  command.add(chunks ? "--enable-chunked-prefill" : "--no-enable-chunked-prefill");
  refusals.add_if(worker.requests_per_copy() > worker.token_budget,
                  text("needs a `token_budget` of at least its {} requests", worker.requests_per_copy()),
                  pin(text("max_batch = {}", worker.token_budget * plan.attention_dp)));
  refusals.add_if(!chunks && worker.token_budget < worker.context,
                  "needs a `token_budget` of a whole request if it does not chunk prompts",
                  pin(text("token_budget = {}", worker.context)));
  add_cache(worker, command, refusals);
  add_draft(worker, command);
}

}  // namespace xhs::tools::launch
