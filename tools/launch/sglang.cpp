// SGLang's flags are those of python/sglang/srt/server_args.py. Its tensor size is a whole stage's, and it divides its
// caps on requests and on a chunk among the copies of attention.
#include "tools/launch/engines.h"

namespace xhs::tools::launch {
namespace {

void add_experts(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const PoolPlan& plan = worker.plan;
  if (worker.workload.model.experts == 0) return;
  command.add("--expert-parallel-size", plan.ep);
  if (plan.redundant_experts) {
    command.add("--enable-eplb");
    command.add("--ep-num-redundant-experts", *plan.redundant_experts);
  }
  const std::optional<ServingDispatcher> dispatcher = worker.dispatcher();
  if (!dispatcher) return;
  const bool deep_ep =
      dispatcher == ServingDispatcher::DeepEpNormal || dispatcher == ServingDispatcher::DeepEpLowLatency;
  command.add("--moe-a2a-backend", deep_ep ? "deepep" : "none");
  if (deep_ep) {
    // A plan names the dispatcher of a full batch. Unless that is pinned, prompts take the other, as under `auto`.
    const bool by_phase = worker.phase == Worker::Phase::Both && !worker.dispatcher_pinned;
    command.add("--deepep-mode", dispatcher == ServingDispatcher::DeepEpNormal ? "normal"
                                 : by_phase                                    ? "auto"
                                                                               : "low_latency");
  }
  refusals.add_if(dispatcher == ServingDispatcher::HybridEp, "has no dispatcher `hybridep`",
                  pin("dispatcher = deepep_low_latency"));
  refusals.add_if(deep_ep && plan.ep != worker.stage_width(),
                  "deals experts among all of a stage's devices under DeepEP",
                  pin(text("ep = {}", worker.stage_width())));
  if (plan.two_batch_overlap != true) return;
  command.add("--enable-two-batch-overlap");
  refusals.add_if(!deep_ep, "has `two_batch_overlap` only with DeepEP", pin("two_batch_overlap = false"));
}

void add_caps(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const Software& software = worker.software;
  const Count copies = worker.plan.attention_dp;
  const Count chunk = worker.token_budget * copies;
  command.add("--max-running-requests", worker.requests_per_copy() * copies);
  command.add("--chunked-prefill-size", software.chunked_prefill ? chunk : -1);
  command.add("--max-prefill-tokens", worker.token_budget);
  // It keeps the last two positions of its context for itself.
  command.add("--context-length", worker.context_with(worker.workload.draft_tokens + 2));
  if (software.chunked_prefill && software.mixes_phases && worker.phase == Worker::Phase::Both) {
    command.add("--enable-mixed-chunk");
    refusals.add_if(worker.draft() != Worker::Draft::None, "does not mix phases while it drafts",
                    "use `software = sglang`");
  }
  refusals.add_if(
      software.chunked_prefill && worker.phase != Worker::Phase::Decode &&
          worker.token_budget % software.block_tokens != 0,
      text("needs a `token_budget` of whole pages of {} tokens", software.block_tokens),
      pin(text("token_budget = {}", ceil_div(worker.token_budget, software.block_tokens) * software.block_tokens)));
}

void add_cache(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const Software& software = worker.software;
  const Dtype type = worker.kv_cache;
  command.add("--kv-cache-dtype", type == Dtype::Fp8    ? "fp8_e4m3"
                                  : type == Dtype::Bf16 ? "bf16"
                                  : type == Dtype::Fp16 ? "auto"
                                                        : "fp4_e2m1");
  refusals.add_if(type != Dtype::Fp8 && type != Dtype::Bf16 && type != worker.activations && type != Dtype::Mxfp4,
                  text("has no flag for a cache in {}", dtype_name(type)), "use `kv_cache = fp8`");
  // Its share is for weights and cache, and leaves the workspace out.
  command.add("--mem-fraction-static", text("{:.4g}", software.usable_memory - worker.workspace / worker.capacity));
  command.add("--page-size", software.block_tokens);
  if (!software.prefix_caching) command.add("--disable-radix-cache");
  if (!worker.host_cache) return;
  command.add("--enable-hierarchical-cache");
  command.add("--hicache-size", static_cast<Count>(worker.host_cache->value / 1e9));
  refusals.add_if(!software.prefix_caching, "offloads only cached prefixes", "leave `offload` out");
}

void add_draft(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const Worker::Draft draft = worker.draft();
  if (draft == Worker::Draft::None) return;
  const Count tokens = worker.workload.draft_tokens;
  command.add("--speculative-algorithm", draft == Worker::Draft::Model ? "STANDALONE" : "EAGLE");
  command.add("--speculative-num-steps", tokens);
  command.add("--speculative-eagle-topk", 1);
  command.add("--speculative-num-draft-tokens", tokens + 1);
  if (draft != Worker::Draft::OwnLayers)
    command.ask("--speculative-draft-model-path", "DRAFT", "the checkpoint of the draft");
  refusals.add_if(worker.plan.pp > 1, "does not draft in a pipeline", pin("pp = 1"));
}

}  // namespace

void add_sglang_flags(const Worker& worker, CommandLine& command, Refusals& refusals) {
  const PoolPlan& plan = worker.plan;
  command.add("--served-model-name", worker.workload.model.name);
  command.add("--dtype", worker.activations == Dtype::Fp16 ? "float16" : "bfloat16");
  command.add("--tensor-parallel-size", worker.stage_width());
  command.add("--pipeline-parallel-size", plan.pp);
  if (plan.pp > 1) command.set("SGLANG_PP_LAYER_PARTITION", worker.partition());
  if (plan.attention_dp > 1) {
    command.add("--data-parallel-size", plan.attention_dp);
    command.add("--enable-dp-attention");
  }
  if (plan.cp > 1) {
    command.add("--attention-context-parallel-size", plan.cp);
    command.add("--enable-prefill-context-parallel");
  }
  add_experts(worker, command, refusals);
  add_caps(worker, command, refusals);
  add_cache(worker, command, refusals);
  add_draft(worker, command, refusals);
}

}  // namespace xhs::tools::launch
