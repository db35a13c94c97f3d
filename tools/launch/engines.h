// A serving plan for vLLM, SGLang and TensorRT-LLM, alone or as Dynamo's workers.
#pragma once

#include "tools/launch/script.h"

namespace xhs::tools::launch {

/// Equal replicas, with all that their engine has to be told.
struct Worker {
  enum class Phase : std::uint8_t { Both, Prefill, Decode };
  /// What proposes tokens: the model's own layers of prediction, one further layer, or a model of its own.
  enum class Draft : std::uint8_t { None, OwnLayers, Head, Model };

  const ServingWorkload& workload;
  Phase phase = Phase::Both;
  PoolPlan plan;
  Software software;
  std::string precision;  ///< of the checkpoint, in words
  Dtype activations = Dtype::Bf16;
  Dtype kv_cache = Dtype::Bf16;
  Count token_budget = 0;  ///< of one copy of attention
  Count context = 0;       ///< the tokens of the longest request
  bool dispatcher_pinned = false;
  std::vector<Count> stage_layers;  ///< none without a pipeline
  Bytes capacity;                   ///< of a device
  Bytes workspace;
  std::optional<Bytes> weights;     ///< on a device; results do not have those of a prefill pool
  std::optional<Bytes> host_cache;  ///< for each device
  Count nodes = 1;                  ///< of a replica; 0 if nodes differ

  Count stage_width() const { return plan.tp * plan.cp * plan.attention_dp; }
  /// Engines give each copy of attention the same cap.
  Count requests_per_copy() const { return ceil_div(plan.max_batch, plan.attention_dp); }
  /// Nothing where no token changes its device.
  std::optional<ServingDispatcher> dispatcher() const { return plan.ep > 1 ? plan.dispatcher : std::nullopt; }
  /// The context with so many tokens to spare, as far as the model's allows.
  Count context_with(Count spare) const;
  Draft draft() const;
  /// `40,40`
  std::string partition() const;
  std::string describe() const;
};

struct Deployment {
  explicit Deployment(const PlannedJob& planned);

  const PlannedJob& job;
  const ServingWorkload& workload;
  const ServingResults& results;
  std::vector<Worker> workers;  ///< one, or the prefill pool's and the decode pool's

  /// What no engine has.
  Refusals refusals(std::string tool) const;
  std::vector<std::string> heading(std::string_view version) const;
};

inline constexpr std::string_view kVllmVersion = "vLLM of 2026-08-17 (commit 017e9f4)";
inline constexpr std::string_view kSglangVersion = "SGLang of 2026-05-05 (commit 6279aee)";
inline constexpr std::string_view kTrtllmVersion = "TensorRT-LLM with the PyTorch backend (commit 0004396)";

/// The variable that names the checkpoint, as shell text.
std::string checkpoint();

void add_vllm_flags(const Worker& worker, CommandLine& command, Refusals& refusals);
void add_sglang_flags(const Worker& worker, CommandLine& command, Refusals& refusals);
std::string trtllm_options(const Worker& worker, Refusals& refusals);

/// `engine` is `vllm`, `sglang` or `trtllm`.
std::string for_engine(std::string_view engine, const Deployment& deployment);
std::string for_dynamo(const Deployment& deployment);

}  // namespace xhs::tools::launch
