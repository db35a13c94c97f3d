// TensorRT-LLM's options are the fields of tensorrt_llm/llmapi/llm_args.py. Its tensor size is a whole stage's, and its
// caps are of one micro-batch of one copy of attention.
#include "tools/launch/engines.h"
#include "tools/records/json.h"

namespace xhs::tools::launch {
namespace {

std::string experts(const Worker& worker, Refusals& refusals) {
  const PoolPlan& plan = worker.plan;
  const Count count = worker.workload.model.experts;
  if (count == 0) return "";
  std::string out =
      text("moe_expert_parallel_size: {}\nmoe_tensor_parallel_size: {}\n", plan.ep, worker.stage_width() / plan.ep);
  if (plan.redundant_experts)
    out += text("moe_config:\n  load_balancer:\n    num_slots: {}\n    layer_updates_per_iter: 1\n",
                count + *plan.redundant_experts);
  refusals.add_if(plan.two_batch_overlap == true, "has no `two_batch_overlap`", pin("two_batch_overlap = false"));
  const std::optional<ServingDispatcher> dispatcher = worker.dispatcher();
  if (!dispatcher) return out;
  constexpr std::string_view kMethods[] = {"ALLGATHER", "DEEPEP", "DEEPEPLOWLATENCY", "NVLINK_ONE_SIDED"};
  static_assert(std::size(kMethods) == std::size(kServingDispatcherNames));
  refusals.add_if(dispatcher != ServingDispatcher::AllToAll && plan.ep != worker.stage_width(),
                  text("has no `{}` for sliced experts", name_of(*dispatcher)), pin("dispatcher = alltoall"));
  return out + text("env_overrides:\n  TRTLLM_FORCE_COMM_METHOD: {}\n", kMethods[static_cast<int>(*dispatcher)]);
}

std::string cache(const Worker& worker, Refusals& refusals) {
  const Software& software = worker.software;
  const Dtype type = worker.kv_cache;
  const bool four_bits = type == Dtype::Fp4 || type == Dtype::Nvfp4;
  refusals.add_if(type != Dtype::Fp8 && !four_bits && type != worker.activations,
                  text("has no option for a cache in {}", dtype_name(type)), "use `kv_cache = fp8`");
  std::string out = text("kv_cache_config:\n  dtype: {}\n  tokens_per_block: {}\n  enable_block_reuse: {}\n",
                         type == Dtype::Fp8 ? "fp8"
                         : four_bits        ? "nvfp4"
                                            : "auto",
                         software.block_tokens, software.prefix_caching);
  if (worker.weights) {  // its share is of what weights and workspace leave
    const Bytes taken = *worker.weights + worker.workspace;
    out += text("  free_gpu_memory_fraction: {:.4f}\n",
                (worker.capacity * software.usable_memory - taken) / (worker.capacity - taken));
  }
  if (worker.host_cache) out += text("  host_cache_size: {}\n", static_cast<Count>(worker.host_cache->value));
  return out;
}

std::string draft(const Worker& worker, Refusals& refusals) {
  const Worker::Draft kind = worker.draft();
  if (kind == Worker::Draft::None) return "";
  refusals.add_if(kind == Worker::Draft::Head, "needs the name of a draft, since the model has no `mtp_layers`",
                  "give a `draft_model`");
  const bool separate = kind == Worker::Draft::Model;
  std::string out = text("speculative_config:\n  decoding_type: {}\n  max_draft_len: {}\n",
                         separate ? "Draft_Target" : "MTP", worker.workload.draft_tokens);
  if (!separate) return out;
  return out + text("  speculative_model: {}  # the folder of its checkpoint\n",
                    to_json(Value(worker.workload.draft_model->name)));
}

}  // namespace

std::string trtllm_options(const Worker& worker, Refusals& refusals) {
  const PoolPlan& plan = worker.plan;
  refusals.add_if(plan.attention_dp > 1 && plan.tp > 1, "has copies of attention only of one device each",
                  "pin `tp = 1` or `attention_dp = 1`");
  refusals.add_if(plan.cp > 1, "has no `cp` for prompts", pin("cp = 1"));
  refusals.add_if(!worker.software.chunked_prefill && worker.token_budget < worker.context,
                  "needs a `token_budget` of a whole request if it does not chunk prompts",
                  pin(text("token_budget = {}", worker.context)));
  std::string out = text("dtype: {}\ntensor_parallel_size: {}\npipeline_parallel_size: {}\nenable_attention_dp: {}\n",
                         worker.activations == Dtype::Fp16 ? "float16" : "bfloat16", worker.stage_width(), plan.pp,
                         plan.attention_dp > 1);
  if (plan.pp > 1) out += text("pp_partition: [{}]\n", worker.partition());
  out += experts(worker, refusals);
  const Count batch = ceil_div(worker.requests_per_copy(), plan.pp);
  out += text("max_batch_size: {}\nmax_num_tokens: {}\nmax_seq_len: {}\nenable_chunked_prefill: {}\n", batch,
              worker.token_budget, worker.context_with(worker.workload.draft_tokens), worker.software.chunked_prefill);
  out += text("scheduler_config:\n  capacity_scheduler_policy: {}\n",
              worker.software.reserves_cache ? "GUARANTEED_NO_EVICT" : "MAX_UTILIZATION");
  if (worker.phase != Worker::Phase::Prefill)
    out += text("cuda_graph_config:\n  max_batch_size: {}\n  enable_padding: true\n", batch);
  if (worker.phase != Worker::Phase::Both) out += "cache_transceiver_config:\n  backend: DEFAULT\n";
  out += cache(worker, refusals);
  return out + draft(worker, refusals);
}

}  // namespace xhs::tools::launch
