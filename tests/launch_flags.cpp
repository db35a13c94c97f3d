// Launch flags. Each script is run against a program that prints its arguments, and those are read back into a plan as
// the tool would understand them.
#include <catch2/generators/catch_generators.hpp>

#include "frontend/readers/yaml.h"
#include "tests/support/bound.h"
#include "tools/launch/launch.h"

namespace xhs::test {
namespace {

constexpr const char* kParts = R"(
from std.nvidia import dgx_h100, dgx_b200, superpod
from std.software import megatron, torchtitan, vllm, sglang, trtllm
model dense { layers = 14; hidden = 1024; heads = 16; kv_heads = 8; ffn = 4096; vocab = 32000 }
model sparse: dense { experts = 16; top_k = 2; expert_ffn = 1024 }
model predicting: sparse { mtp_layers = 1 }
system = superpod(dgx_b200, nodes = 2)
)";

/// What a launcher's program was started with. A variable of its environment counts as a flag.
class Flags {
 public:
  Flags(const std::string& script, const std::string& arguments = "") {
    const Sandbox box;
    for (const char* program : {"torchrun", "vllm", "python3"}) {
      box.write(program, R"(#!/bin/sh
        printf '%s\0' "$@"
        env | sed -n 's/^\([A-Z]*_PP_LAYER_PARTITION\)=/--\1\n/p' | tr '\n' '\0'
        [ -z "$SHOW" ] || for word; do [ ! -f "$word" ] || { printf '%s\0' --file; cat "$word"; }; done)");
    }
    const Reply reply =
        shell(text("cd {} && chmod +x * && PATH=$PWD:$PATH TMPDIR=$PWD SHOW=1 MODEL=/weights DRAFT=/draft MODULE=m "
                   "CONFIG=c sh {} {} && test ! -e harm",
                   box.path(""), box.write("launch.sh", script), arguments));
    INFO(script << reply.err);
    REQUIRE(reply.status == 0);
    std::string flag;
    for (const std::string& word : split(reply.out, '\0')) {
      const bool starts =
          word.starts_with("--") || word.starts_with("activation-checkpoint:") || word == "-m" || word.ends_with(".py");
      if (starts) REQUIRE(values_.try_emplace(flag = word).second);
      if (!starts && !word.empty()) values_[flag].push_back(word);
    }
  }

  bool has(const std::string& flag) const { return values_.contains(flag); }
  const std::vector<std::string>& list(const std::string& flag) const { return values_.at(flag); }
  std::string word(const std::string& flag, const std::string& otherwise = "") const {
    return has(flag) ? list(flag).at(0) : otherwise;
  }
  Count count(const std::string& flag, Count otherwise = 1) const {
    return has(flag) ? std::stoll(word(flag)) : otherwise;
  }
  Count ranks() const { return count("--nnodes") * count("--nproc-per-node"); }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

/// The fields of a plan, as a spec writes them.
using Fields = std::map<std::string, std::string>;
template <class T>
std::string as_text(const T& value) {
  return text("{}", value);
}

std::string emitted(const std::string& workload, const std::string& tool) {
  const Reply reply = Sandbox().run(kParts + workload, {"--emit", tool});
  INFO(workload << '\n' << reply.err);
  REQUIRE(reply.status == 0);
  return reply.out;
}

/// Every field that the results list must have been read back, but for those that `ignored` names.
void check_plan(const Json& plan, const Fields& read, const std::vector<std::string>& ignored) {
  for (const std::string& key : plan.keys()) {
    if (plan[key].type() == "null" || std::ranges::count(ignored, key) > 0) continue;
    INFO(key);
    REQUIRE(read.contains(key));
    std::vector<std::string> items;
    for (const Json& item : plan[key].type() == "array" ? plan[key].items() : std::vector{plan[key]})
      items.push_back(item.text());
    CHECK(read.at(key) == join(items));
  }
  for (const auto& [key, value] : read) {
    INFO(key << " = " << value);
    if (!plan.has(key) || plan[key].type() == "null") CHECK((value == "false" || value == "none" || value.empty()));
  }
}

void check_stages(const Json& run, const std::vector<Count>& chunks, Count stages) {
  std::vector<Count> layers(stages);
  for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) layers[chunk % stages] += chunks[chunk];
  for (Count stage = 0; stage < stages && !chunks.empty(); ++stage)
    CHECK(real(layers[stage]) == run["stage_layers"].items().at(stage).number());
}

Fields read_megatron(const Flags& flags, std::vector<Count>& chunks) {
  const Count tp = flags.count("--tensor-model-parallel-size");
  const Count cp = flags.count("--context-parallel-size");
  const Count pp = flags.count("--pipeline-model-parallel-size");
  const Count dp = flags.ranks() / (tp * cp * pp);
  for (const std::string& chunk : split(flags.word("--pipeline-model-parallel-layout"), '|'))
    chunks.push_back(std::ranges::count(chunk, 'm') +
                     (contains(chunk, "t*") ? std::stoll(chunk.substr(chunk.find('*') + 1)) : 0));
  if (pp == 1) chunks.clear();
  const Count vp = pp > 1 ? count_of(chunks) / pp : 1;
  const std::string sharding = flags.word("--data-parallel-sharding-strategy");
  const Fields modules = {{"core_attn", "core_attention"},
                          {"layernorm", "norms"},
                          {"moe_act", "activation_functions"},
                          {"mlp", "feed_forward"},
                          {"moe", "routed_experts"}};
  std::vector<std::string> recomputed;
  for (const std::string& name : flags.has("--recompute-modules") ? flags.list("--recompute-modules") : recomputed)
    recomputed.push_back(modules.at(name));
  const Fields graphs = {{"", "none"}, {"transformer_engine", "partial"}, {"full_iteration", "full"}};
  const Count instances = flags.count("--num-distributed-optimizer-instances");
  return {{"tp", as_text(tp)},
          {"cp", as_text(cp)},
          {"pp", as_text(pp)},
          {"dp", as_text(dp)},
          {"vp", as_text(vp)},
          {"ep", flags.word("--expert-model-parallel-size", "1")},
          {"etp", flags.word("--expert-tensor-parallel-size", "1")},
          {"micro_batch", flags.word("--micro-batch-size")},
          {"sequence_parallel", as_text(flags.has("--sequence-parallel"))},
          {"zero", sharding == "optim_grads_params"           ? "3"
                   : sharding == "optim_grads"                ? "2"
                   : flags.has("--use-distributed-optimizer") ? "1"
                                                              : "0"},
          {"shard_group", instances > 1 ? as_text(cp * dp / instances) : ""},
          {"recompute", flags.word("--recompute-granularity", "none")},
          {"recompute_modules", join(recomputed)},
          {"recompute_layers",
           flags.word("--recompute-method") == "block" ? as_text(vp * flags.count("--recompute-num-layers")) : ""},
          {"schedule", vp > 1 ? "interleaved" : "one_f_one_b"},
          {"order", flags.has("--use-tp-pp-dp-mapping") ? "dp_outermost" : "pp_outermost"},
          {"offload", flags.has("--optimizer-cpu-offload") ? "host" : "none"},
          {"dispatcher", flags.word("--moe-flex-dispatcher-backend", flags.word("--moe-token-dispatcher-type"))},
          {"a2a_overlap", as_text(flags.has("--overlap-moe-expert-parallel-comm"))},
          {"fused_experts", as_text(flags.has("--use-transformer-engine-op-fuser"))},
          {"cuda_graphs", graphs.at(flags.word("--cuda-graph-impl"))},
          {"narrow_gradients", as_text(flags.has("--grad-reduce-in-bf16"))},
          {"narrow_moments", as_text(flags.word("--exp-avg-dtype") == "bf16")},
          {"offload_activations", as_text(flags.has("--fine-grained-activation-offloading"))}};
}

std::string training(const std::string& software, const std::string& members) {
  return text(
      "workload w: training {{ sequence = 2048; global_batch = 64; software = {}; use_all_devices = true; {} }}",
      software, members);
}

TEST_CASE("launch flags: Megatron-LM's are read back into their plan") {
  const std::string workload = training(
      "megatron",
      GENERATE("model = dense",
               "model = dense; precision = fp8; plan { tp = 2; cp = 2; pp = 2; vp = 3; zero = 1; order = dp_outermost; "
               "recompute = selective; recompute_modules = [norms, feed_forward] }",
               "model = dense; plan { tp = 1; cp = 1; pp = 4; vp = 1; zero = 1; recompute = full; recompute_layers = "
               "2; offload = host; narrow_moments = true; narrow_gradients = true; cuda_graphs = none }",
               "model = dense; plan { tp = 1; cp = 1; pp = 1; zero = 3; shard_group = 8; cuda_graphs = partial }",
               "model = sparse; plan { tp = 2; pp = 2; vp = 2; ep = 4; etp = 2; zero = 2; dispatcher = deepep; order = "
               "pp_outermost }",
               "model = predicting; precision = mxfp8; routing = padded; plan { tp = 1; pp = 2; vp = 1; ep = 8; "
               "a2a_overlap = false; order = pp_outermost }",
               "model = sparse; plan { pp = 1; ep = 8; dispatcher = alltoall; offload_activations = true; recompute = "
               "none }"));
  INFO(workload);
  const Flags flags(emitted(workload, "megatron"));
  const Json run = results(kParts + workload)["workloads.w"];
  std::vector<Count> chunks;
  const Fields read = read_megatron(flags, chunks);
  check_plan(run["plan"], read, {});
  check_stages(run, chunks, std::stoll(read.at("pp")));
  CHECK(flags.ranks() == 16);
  CHECK(flags.count("--seq-length") == 2048);
  CHECK(flags.count("--global-batch-size") == 64);
  CHECK(flags.word("--fp8-recipe") == (contains(workload, "mxfp8") ? "mxfp8"
                                       : contains(workload, "fp8") ? "tensorwise"
                                                                   : ""));
  CHECK(flags.has("--moe-pad-expert-input-to-capacity") == contains(workload, "padded"));
}

Fields read_torchtitan(const Flags& flags, std::vector<Count>& chunks) {
  const auto degree = [&](const char* axis) { return flags.count(text("--parallelism.{}_degree", axis)); };
  const Count pp = degree("pipeline_parallel");
  const Count shards = degree("data_parallel_shard");
  const Count copies = degree("data_parallel_replicate");
  Count next_layer = 0;
  for (const std::string& chunk :
       pp > 1 ? flags.list("--parallelism.module_fqns_per_model_part") : std::vector<std::string>()) {
    Count& layers = chunks.emplace_back();
    for (const std::string& module : split(chunk, ',')) {
      if (!module.starts_with("layers.")) continue;
      CHECK(module == text("layers.{}", next_layer++));
      ++layers;
    }
  }
  const Fields schedules = {{"1F1B", "one_f_one_b"},
                            {"Interleaved1F1B", "interleaved"},
                            {"GPipe", "gpipe"},
                            {"InterleavedZeroBubble", "zero_bubble"}};
  const Fields stages = {{"", "0"}, {"never", "2"}, {"always", "3"}};
  const Count sequence = flags.count("--training.max_context_length");
  return {{"tp", as_text(degree("tensor_parallel"))},
          {"cp", as_text(degree("context_parallel"))},
          {"pp", as_text(pp)},
          {"dp", as_text(shards * copies)},
          {"vp", as_text(pp > 1 ? count_of(chunks) / pp : 1)},
          {"ep", as_text(degree("expert_parallel"))},
          {"etp", as_text(flags.count("--parallelism.expert_parallel_degree", 0) == 1 ? degree("tensor_parallel") : 1)},
          {"micro_batch", as_text(flags.count("--training.num_tokens_per_microbatch_per_dp_rank") / sequence)},
          {"sequence_parallel", as_text(flags.has("--parallelism.enable_sequence_parallel"))},
          {"zero", stages.at(flags.word("--parallelism.fsdp_reshard_after_forward"))},
          {"shard_group", shards > 1 && copies > 1 ? as_text(shards * degree("context_parallel")) : ""},
          {"recompute", flags.has("activation-checkpoint:full")        ? "full"
                        : flags.has("activation-checkpoint:selective") ? "selective"
                                                                       : "none"},
          {"schedule", schedules.at(flags.word("--parallelism.pipeline_parallel_schedule", "1F1B"))},
          {"order", "pp_outermost"},
          {"offload", "none"},
          {"dispatcher", degree("expert_parallel") > 1 ? "alltoall" : ""},
          {"a2a_overlap", "false"},
          {"fused_experts", "false"},
          {"cuda_graphs", flags.has("--training.disable_cuda_graphs") ? "none" : "full"},
          {"narrow_moments", as_text(flags.word("--optimizer.implementation") == "fused_opt_states_bf16")}};
}

TEST_CASE("launch flags: torchtitan's are read back into their plan") {
  const std::string workload =
      training("torchtitan", GENERATE("model = dense; plan { tp = 2; cp = 2; pp = 2; vp = 2; zero = 3; recompute = "
                                      "selective; order = pp_outermost }",
                                      "model = dense; plan { tp = 2; cp = 1; pp = 1; zero = 0; sequence_parallel = "
                                      "false; recompute = full; cuda_graphs = full }",
                                      "model = dense; plan { tp = 1; cp = 1; pp = 4; vp = 1; schedule = gpipe; zero = "
                                      "2; shard_group = 2; order = pp_outermost; narrow_moments = true }",
                                      "model = sparse; plan { tp = 1; pp = 1; ep = 8; etp = 1; zero = 3 }"));
  INFO(workload);
  const Flags flags(emitted(workload, "torchtitan"));
  const Json run = results(kParts + workload)["workloads.w"];
  std::vector<Count> chunks;
  const Fields read = read_torchtitan(flags, chunks);
  check_plan(run["plan"], read, {});
  check_stages(run, chunks, std::stoll(read.at("pp")));
  CHECK(flags.ranks() == 16);
  CHECK(flags.count("--training.num_tokens_per_train_step") == Count{64} * 2048);
  if (read.at("pp") != "1")
    CHECK(flags.count("--parallelism.num_pp_microbatches") * std::stoll(read.at("dp")) *
              std::stoll(read.at("micro_batch")) ==
          64);
}

/// A pool as an engine understands its options.
struct Pool {
  Fields plan;
  Count context = 0;
  Count draft_tokens = 0;
  bool fp8_cache = false;
  std::string partition;
};

Pool read_vllm(const Flags& flags) {
  const Count tp = flags.count("--tensor-parallel-size");
  const Count copies = flags.count("--data-parallel-size");
  const Fields dispatchers = {{"", ""},
                              {"allgather_reducescatter", "alltoall"},
                              {"deepep_high_throughput", "deepep_normal"},
                              {"deepep_low_latency", "deepep_low_latency"}};
  return {{{"tp", as_text(tp)},
           {"pp", flags.word("--pipeline-parallel-size")},
           {"cp", flags.word("--prefill-context-parallel-size", "1")},
           {"attention_dp", as_text(copies)},
           {"ep", as_text(flags.has("--enable-expert-parallel") ? tp * copies : 1)},
           {"max_batch", as_text(flags.count("--max-num-seqs") * copies)},
           {"token_budget", flags.word("--max-num-batched-tokens")},
           {"redundant_experts",
            flags.has("--enable-eplb") ? Json(flags.word("--eplb-config"))["num_redundant_experts"].text() : ""},
           {"dispatcher", dispatchers.at(flags.word("--all2all-backend"))},
           {"two_batch_overlap", as_text(flags.has("--enable-dbo"))},
           {"offload", flags.has("--kv-offloading-size") ? "host" : "none"}},
          flags.count("--max-model-len"),
          flags.count("--speculative-config.num_speculative_tokens", 0),
          flags.word("--kv-cache-dtype") == "fp8",
          flags.word("--VLLM_PP_LAYER_PARTITION")};
}

Pool read_sglang(const Flags& flags) {
  const Count copies = flags.has("--enable-dp-attention") ? flags.count("--data-parallel-size") : 1;
  const Count cp = flags.count("--attention-context-parallel-size");
  const std::string backend = flags.word("--moe-a2a-backend");
  return {{{"tp", as_text(flags.count("--tensor-parallel-size") / copies / cp)},
           {"pp", flags.word("--pipeline-parallel-size")},
           {"cp", as_text(cp)},
           {"attention_dp", as_text(copies)},
           {"ep", flags.word("--expert-parallel-size", "1")},
           {"max_batch", flags.word("--max-running-requests")},
           {"token_budget", as_text(flags.count("--chunked-prefill-size") / copies)},
           {"redundant_experts", flags.word("--ep-num-redundant-experts")},
           {"dispatcher", backend == "none" ? "alltoall"
                          : backend.empty() ? ""
                                            : "deepep_" + flags.word("--deepep-mode")},
           {"two_batch_overlap", as_text(flags.has("--enable-two-batch-overlap"))},
           {"offload", flags.has("--enable-hierarchical-cache") ? "host" : "none"}},
          flags.count("--context-length") - 2,
          flags.count("--speculative-num-draft-tokens") - 1,
          flags.word("--kv-cache-dtype") == "fp8_e4m3",
          flags.word("--SGLANG_PP_LAYER_PARTITION")};
}

Pool read_trtllm(const std::string& options) {
  const SourceFile file("options.yaml", options);
  const frontend::YamlFile yaml(file);
  const frontend::YamlNode& top = *yaml.documents.at(0);
  const auto word = [&](const std::string& path, const std::string& otherwise = "") {
    const frontend::YamlNode* node = &top;
    for (const std::string& key : split(path, '.')) node = node == nullptr ? node : node->find(key);
    return node == nullptr ? otherwise : node->word();
  };
  const Count width = std::stoll(word("tensor_parallel_size"));
  const Count copies = word("enable_attention_dp") == "true" ? width : 1;
  const Fields dispatchers = {{"", ""},
                              {"ALLGATHER", "alltoall"},
                              {"DEEPEP", "deepep_normal"},
                              {"DEEPEPLOWLATENCY", "deepep_low_latency"},
                              {"NVLINK_ONE_SIDED", "hybridep"}};
  const std::string slots = word("moe_config.load_balancer.num_slots");
  std::vector<std::string> partition;
  for (const frontend::YamlNode* layers : top.items("pp_partition")) partition.push_back(layers->word());
  return {
      {{"tp", as_text(width / copies)},
       {"pp", word("pipeline_parallel_size")},
       {"cp", "1"},
       {"attention_dp", as_text(copies)},
       {"ep", word("moe_expert_parallel_size", "1")},
       {"max_batch", as_text(std::stoll(word("max_batch_size")) * copies * std::stoll(word("pipeline_parallel_size")))},
       {"token_budget", word("max_num_tokens")},
       {"redundant_experts", slots.empty() ? "" : as_text(std::stoll(slots) - 16)},
       {"dispatcher", dispatchers.at(word("env_overrides.TRTLLM_FORCE_COMM_METHOD"))},
       {"two_batch_overlap", "false"},
       {"offload", word("kv_cache_config.host_cache_size").empty() ? "none" : "host"}},
      std::stoll(word("max_seq_len")),
      std::stoll(word("speculative_config.max_draft_len", "0")),
      word("kv_cache_config.dtype") == "fp8",
      join(partition, ",")};
}

std::string serving(const std::string& software, const std::string& members) {
  return text(
      "workload w: serving {{ input_tokens = 500; output_tokens = 20; concurrency = 32; samples = 64; software = {}; "
      "{} }}",
      software, members);
}

TEST_CASE("launch flags: each engine's are read back into their plan") {
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const std::string members = GENERATE(
      "model = dense",
      "model = dense; kv_cache = fp8; plan { tp = 2; pp = 4; max_batch = 48; token_budget = 1024; offload = host }",
      "model = sparse; redundant_experts = 8; plan { tp = 1; pp = 1; ep = 8; attention_dp = 8; dispatcher = "
      "deepep_low_latency; max_batch = 64 }",
      "model = predicting; draft_tokens = 2; acceptance_rate = 0.8; plan { tp = 1; pp = 1; ep = 4; attention_dp = 4; "
      "dispatcher = alltoall; two_batch_overlap = false }");
  const std::string workload = serving(engine, members);
  INFO(workload);
  const std::string out = emitted(workload, engine);
  const Pool pool = engine == "trtllm" ? read_trtllm(out)
                    : engine == "vllm" ? read_vllm(Flags(out))
                                       : read_sglang(Flags(out));
  const Json plan = results(kParts + workload)["workloads.w.plan"];
  check_plan(plan, pool.plan, {"replicas", "device", "separate", "groups", "tokens_per_s"});
  CHECK(contains(out, text("It has {} replica", plan["replicas"].text())));
  CHECK(pool.draft_tokens == (contains(members, "draft") ? 2 : 0));
  CHECK(pool.context == 520 + pool.draft_tokens);
  CHECK(pool.fp8_cache == contains(members, "fp8"));
  // The two layers that do not divide go to the stages before the last.
  if (contains(members, "pp = 4")) CHECK(pool.partition == "3,4,4,3");
}

TEST_CASE("launch flags: Dynamo's workers are read back into their pools") {
  const std::string engine = GENERATE("vllm", "sglang", "trtllm");
  const std::string workload = serving(engine, R"(model = sparse; router = cache_aware
    plan { prefill { tp = 2; pp = 2; ep = 1; attention_dp = 1; replicas = 2; token_budget = 2048; max_batch = 8 }
           decode { tp = 1; pp = 1; ep = 4; attention_dp = 4; replicas = 1; max_batch = 32; dispatcher = deepep_low_latency; kv_cache = fp8 } })");
  const std::string script = emitted(workload, "dynamo");
  const Json plan = results(kParts + workload)["workloads.w.plan"];
  CHECK(Flags(script, "frontend").word("--router-mode") == "kv");
  for (const std::string role : {"prefill", "decode"}) {
    const Flags flags(script, role + " --port 1");
    INFO(script << role);
    Pool pool = engine == "trtllm" ? read_trtllm(flags.word("--file"))
                : engine == "vllm" ? read_vllm(flags)
                                   : read_sglang(flags);
    if (!plan[role].has("token_budget") || plan[role]["token_budget"].type() == "null") pool.plan.erase("token_budget");
    check_plan(plan[role], pool.plan, {"replicas", "device"});
    CHECK(flags.word("-m") == "dynamo." + engine);
    CHECK(flags.word("--disaggregation-mode") == role);
    CHECK(flags.count("--port", 0) == 1);
    CHECK(pool.fp8_cache == (role == "decode"));
    CHECK(contains(script, text("{}: {} replica", role, plan[role]["replicas"].text())));
  }
}

TEST_CASE("launch flags: what a tool cannot run is an error that names it") {
  const auto [tool, workload, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"megatron", training("megatron", "model = dense; plan { pp = 2; schedule = zero_bubble }"),
       "no schedule `zero_bubble`"},
      {"megatron", training("megatron", "model = dense; plan { fp8_attention = true }"),
       "`plan { fp8_attention = false }`"},
      {"megatron", training("megatron", "model = sparse; plan { pp = 2; vp = 1; ep = 4 }"),
       "no `a2a_overlap` in a pipeline"},
      {"megatron", training("megatron", "model = dense; adapter_rank = 8"), "adapters"},
      {"megatron", serving("vllm", "model = dense"), "needs a `training` workload"},
      {"torchtitan", training("torchtitan", "model = dense; precision = fp8; plan { dp = 16; zero = 1 }"),
       "no ZeRO stage 1; it has no flag for fp8"},
      {"vllm", serving("vllm", "model = sparse; plan { tp = 4; attention_dp = 1; ep = 2 }"),
       "all of a stage's devices or none"},
      {"vllm", serving("vllm", "model = dense; plan { separate = true }"), "--emit dynamo"},
      {"sglang", serving("sglang", "model = dense; plan { token_budget = 1000 }"), "whole pages"},
      {"trtllm", serving("trtllm", "model = sparse; plan { tp = 2; attention_dp = 2; ep = 4 }"), "one device each"},
      {"trtllm", serving("trtllm", "model = dense; plan { offload = host; shared_cache = true }"), "`shared_cache`"},
      {"dynamo", serving("torchtitan", "model = dense"), "no worker for the software `torchtitan`"},
  }));
  const Reply reply = Sandbox().run(kParts + workload, {"--emit", tool});
  INFO(workload << '\n' << reply.err);
  CHECK(reply.status == 1);
  CHECK(reply.out.empty());
  CHECK(contains(reply.err, "error[unsupported]"));
  CHECK(contains(reply.err, cause));
}

TEST_CASE("launch flags: --workload chooses among several, and among the jobs of a together") {
  const std::string spec = std::string(kParts) + R"(
    workload a: training { model = dense; sequence = 1024; global_batch = 16; on = system.racks.servers[0]; plan { pp = 2; vp = 1; recompute = none } }
    workload b: training { model = dense; sequence = 4096; global_batch = 16; on = system.racks.servers[1]; plan { pp = 2; vp = 1; recompute = none } }
  )";
  const Sandbox box;
  CHECK(box.run(spec, {"--emit", "megatron"}).status == 2);
  CHECK(contains(box.run(spec, {"--emit", "megatron", "--workload", "c"}).err, "it has a and b"));
  for (const char* sharing : {"", "workload both: together { jobs = [a, b] }"}) {
    const Reply reply = box.run(spec + sharing, {"--emit", "megatron", "--workload", "b"});
    INFO(reply.err);
    CHECK(contains(reply.out, "--seq-length 4096"));
    CHECK(contains(reply.out, "'Et*7|t*7L'"));
  }
  CHECK(!contains(box.run(spec, {"--emit", "ops", "--workload", "b"}).out, "// a:"));
  CHECK(box.run(spec, {"--emit", "bom", "--workload", "b"}).status == 2);
}

TEST_CASE("launch flags: a name stays text in a shell line and in YAML") {
  const std::string name = "it's \"$(touch harm)\" `touch harm`\ntouch harm\nEND\nx: [#";
  const Sandbox box;
  Bound bound(
      kParts + serving("trtllm",
                       "model = dense; draft_model = dense; draft_tokens = 1; acceptance_rate = 0.5; plan { pp = 1 }"),
      {.keep_programs = true});
  const Global& declared = *bound.compilation.space->portfolio.at(0);
  AnyWorkload workload = bound.design.workload(declared);
  ServingWorkload& service = std::get<ServingWorkload>(workload);
  service.model.name = service.draft_model->name = name;
  const auto flags_for = [&](std::string_view tool) {
    return tools::launch_flags(tool,
                               {name, workload, bound.design.run(declared), bound.design.built_system(), bound.disk});
  };
  CHECK(Flags(flags_for("vllm")).word("--served-model-name") == name);
  const Flags worker(flags_for("dynamo"), "worker");
  CHECK(worker.word("--served-model-name") == name);
  for (const std::string& options : {flags_for("trtllm"), worker.word("--file")}) {
    const SourceFile file("options.yaml", options);
    CHECK(frontend::YamlFile(file).documents.at(0)->get("speculative_config").get("speculative_model").word() == name);
  }
}

}  // namespace
}  // namespace xhs::test
