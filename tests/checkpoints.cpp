// `huggingface(...)`: a config.json is read as transformers reads it, with its quantisation.
#include <catch2/catch_test_macros.hpp>

#include "ir/support/text.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

constexpr const char* kSizes = R"("num_hidden_layers": 4, "hidden_size": 256, "num_attention_heads": 2,
  "num_key_value_heads": 1, "head_dim": 128, "intermediate_size": 512, "vocab_size": 1000)";
constexpr double kLayerCache = 2 * 128 * 2;

std::string config_of(const std::string& type, const std::string& more = "") {
  return text(R"({{"model_type": "{}", {}{}{}}})", type, kSizes, more.empty() ? "" : ", ", more);
}

/// Any workloads are simulated.
Json read(const std::string& config, const std::string& jobs = "") {
  const Sandbox box;
  box.write("config.json", config);
  std::vector<std::string> flags = {"--json"};
  if (!jobs.empty()) flags.emplace_back("--simulate");
  return box.run("model m: huggingface(\"config.json\")\n" + jobs, flags).json();
}

double figure(const std::string& config, const std::string& key) {
  const Json json = read(config);
  INFO(json["diagnostics"].text());
  return json["models.m." + key].number();
}

/// What a prompt of 1,000 tokens keeps, in layers that keep it all.
double layers_of_cache(const std::string& config) {
  const Json json = read(config, R"(from std.nvidia import h100_sxm
    system = h100_sxm
    workload w: serving { model = m; input_tokens = 1000; output_tokens = 1; concurrency = 1; samples = 4 })");
  INFO(json["diagnostics"].text());
  return json["workloads.w.kv_bytes_per_request"].number() / (1000 * kLayerCache);
}

TEST_CASE("absent keys have the defaults of transformers") {
  // Those of LlamaConfig and MixtralConfig are Llama 2 7B and Mixtral 8x7B.
  CHECK(figure(R"({"model_type": "llama"})", "parameters") == 6'738'415'616);
  CHECK(figure(R"({"model_type": "mixtral"})", "parameters") == 46'702'792'704);
  CHECK(figure(config_of("llama", R"("time_step_limit": [0.0, Infinity], "a": -Infinity, "b": NaN)"), "parameters") ==
        figure(config_of("llama"), "parameters"));
}

TEST_CASE("a config says which layers have a window") {
  const std::string window = R"("use_sliding_window": true, "sliding_window": 100)";
  CHECK(layers_of_cache(config_of("qwen2", R"("sliding_window": 100, "max_window_layers": 1)")) == Near{4});
  CHECK(layers_of_cache(config_of("qwen2", window + R"(, "max_window_layers": 1)")) == Near{1.3});
  CHECK(layers_of_cache(config_of("qwen2", window)) == Near{4});
  CHECK(layers_of_cache(config_of("gemma2", R"("sliding_window": 100)")) == Near{2.2});
  CHECK(layers_of_cache(config_of("gemma2", R"("sliding_window": 100, "layer_types":
          ["full_attention", "full_attention", "sliding_attention", "full_attention"])")) == Near{3.1});
  CHECK(layers_of_cache(config_of("llama4_text", R"("attention_chunk_size": 200, "intermediate_size_mlp": 512)")) ==
        Near{1.6});
}

TEST_CASE("a vision tower is left out, with a note") {
  const Json json = read(text(R"({{"model_type": "qwen3_vl", "vision_config": {{"depth": 27}}, "text_config": {}}})",
                              config_of("qwen3_vl_text")));
  CHECK(json["models.m.parameters"].number() == figure(config_of("qwen3"), "parameters"));
  CHECK(contains(json["diagnostics.0.message"].text(), "vision tower"));
}

TEST_CASE("the stack that the refusal of an architecture shows can be pasted") {
  const std::string help = read(config_of("novel"))["diagnostics.0.help"].text();
  const std::string fields = split(help, '`').at(1);
  CHECK(results(text("model m {{ {} }}", fields), {})["models.m.parameters"].number() ==
        figure(config_of("llama"), "parameters"));
}

TEST_CASE("each form of quantization_config gives its bytes") {
  const auto quantised = [](const std::string& settings) {
    return config_of("mixtral", R"("num_local_experts": 8, "quantization_config": )" + settings);
  };
  const double attention = 4 * 256 * (256 + 128 + 128 + 256);
  const double experts = 4 * 8 * 3 * 256 * 512;
  const double wide = figure(quantised("null"), "weight_bytes");
  CHECK(wide == 2 * figure(quantised("null"), "parameters"));
  const auto check = [&](const std::string& settings, double attention_bytes, double expert_bytes) {
    INFO(settings);
    CHECK(figure(quantised(settings), "weight_bytes") ==
          Near{wide - attention * (2 - attention_bytes) - experts * (2 - expert_bytes)});
  };
  const double block = 1 + 4.0 / (128 * 128);
  check(R"({"quant_method": "fp8"})", 1, 1);
  check(R"({"quant_method": "fp8", "weight_block_size": [128, 128]})", block, block);
  check(R"({"quant_method": "fp8", "modules_to_not_convert": ["model.layers.0.self_attn.o_proj"]})", 1.25, 1);
  check(R"({"quant_method": "mxfp4", "modules_to_not_convert": ["model.layers.*.self_attn"]})", 2, 17.0 / 32);
  check(R"({"quant_method": "modelopt", "quant_algo": "NVFP4", "ignore": ["lm_head", "model.layers.*.self_attn*"]})", 2,
        9.0 / 16);
  check(
      R"({"quant_method": "compressed-tensors", "ignore": ["lm_head", "re:.*self_attn.*"], "config_groups": {"group_0":
          {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "int", "group_size": 32}}}})",
      2, 0.5 + 2.0 / 32);
  check(R"({"quant_method": "awq", "bits": 4, "group_size": 128})", 0.5 + 2.0 / 128, 0.5 + 2.0 / 128);
  const double int4 = 0.5 + 2.0 / 128;
  const auto gptq = [](const char* more) {
    return text(R"({{"quant_method": "gptq", "bits": 4, "group_size": 128, {}}})", more);
  };
  check(gptq(R"("dynamic": {"-:.*attn.*": {}})"), 2, int4);
  check(gptq(R"("dynamic": {"+:.*attn.*": {"group_size": 32}})"), 0.5 + 2.0 / 32, int4);
  check(
      gptq(
          R"("modules_in_block_to_quantize": [["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"], ["self_attn.o_proj"]])"),
      int4, 2);
  CHECK(figure(config_of("mixtral", R"("num_local_experts": 8, "compression_config": {"quant_method": "fp8"})"),
               "weight_bytes") == wide - attention - experts);
  CHECK(contains(read(quantised(R"({"quant_method": "novel"})"))["diagnostics.0.message"].text(), "count as 16 bits"));
}

TEST_CASE("a role whose matrices are quantised in several ways draws a warning") {
  const auto diagnostics = [](const char* excluded) {
    return read(config_of(
        "llama", text(R"("quantization_config": {{"quant_method": "fp8", "ignore": [{}]}})", excluded)))["diagnostics"]
        .text();
  };
  CHECK(contains(diagnostics(R"("up_proj")"), "the matrices of `mlp`"));
  CHECK(contains(diagnostics(R"("down_proj")"), "the matrices of `mlp`"));
  CHECK(!contains(diagnostics(R"("up_proj", "gate_proj", "down_proj")"), "the matrices"));
}

TEST_CASE("a spec's changes to a checkpoint act as they do on any model") {
  const Json models = read(config_of("mixtral"), "model narrow: m { ffn = 256 }")["models"];
  CHECK(models["m.parameters"].number() - models["narrow.parameters"].number() == 4 * 8 * 3 * 256 * (512 - 256));
  const Json served =
      read(config_of("llama", R"("quantization_config": {"quant_method": "fp8"})"), R"(from std.nvidia import h100_sxm
    system = h100_sxm
    model wide: m { weights = bf16 }
    workload by_model: serving { model = wide; input_tokens = 4096; output_tokens = 2; concurrency = 1; samples = 4 }
    workload by_workload: by_model { model = m; weights = bf16 })")["workloads"];
  CHECK(served["by_model.ttft"].number() == served["by_workload.ttft"].number());
}

TEST_CASE("a service takes its checkpoint's types, and training does not") {
  const std::string jobs = R"(from std.nvidia import h100_sxm
    system = h100_sxm
    workload chat: serving { model = m; input_tokens = 16; output_tokens = 16; concurrency = 1; samples = 4 }
    workload wide: chat { weights = bf16 }
    workload train: training { model = m; sequence = 1024; global_batch = 4 })";
  const Json plain = read(config_of("llama"), jobs)["workloads"];
  const Json narrow = read(config_of("llama", R"("quantization_config": {"quant_method": "fp8"})"), jobs)["workloads"];
  CHECK(narrow["chat.precision.weights.mlp"].text() == "fp8");
  CHECK(narrow["chat.precision.weights.embedding"].text() == "bf16");
  CHECK(narrow["wide.precision.weights.mlp"].text() == "bf16");
  CHECK(narrow["wide.tpot"].number() == plain["chat.tpot"].number());
  CHECK(narrow["train.step_time"].number() == plain["train.step_time"].number());
  CHECK(narrow["train.peak_memory"].number() == plain["train.peak_memory"].number());
}

Json read_published(const std::string& file, const std::string& more = "") {
  return Sandbox()
      .run(text("model m: huggingface({})\n{}", quote(data_path("configs/" + file)), more), {"--json"})
      .json();
}

TEST_CASE("every published config has the weights that transformers counts, or is refused by name") {
  const std::vector<std::string> rows = split(read_file(data_path("configs/index.csv")), '\n');
  for (const std::string& row : std::span(rows).subspan(1)) {
    const std::vector<std::string> cells = split(row, ',');
    const Json json = read_published(cells[0]);
    INFO(cells[0] << json["diagnostics"].text());
    if (!cells[2].empty()) {
      CHECK(json["models.m.parameters"].number() == Near{std::stod(cells[2]), 1e-5});
    } else if (!json.has("models.m.parameters")) {
      CHECK(contains(json["diagnostics.0.message"].text(), "the architecture `"));
    }
  }
}

TEST_CASE("the library's models are those of their published configs") {
  for (const auto& [name, file] : {std::pair{"mistral_7b", "mistral-7b"},
                                   {"mistral_small_24b", "mistralai--Mistral-Small-3.1-24B"},
                                   {"kimi_k2", "moonshotai--Kimi-K2-Instruct"},
                                   {"deepseek_v3_2", "deepseek-ai--DeepSeek-V3.2"},
                                   {"deepseek_v4_flash", "deepseek-ai--DeepSeek-V4-Flash"},
                                   {"deepseek_v4_pro", "deepseek-ai--DeepSeek-V4-Pro"},
                                   {"glm4_5_air", "zai-org--GLM-4.5-Air"},
                                   {"glm5", "zai-org--GLM-5"},
                                   {"minimax_m2", "MiniMaxAI--MiniMax-M2.5"},
                                   {"llama4_scout", "meta-llama--Llama-4-Scout-17B-16E-Instruct"},
                                   {"llama4_maverick", "meta-llama--Llama-4-Maverick-17B-128E-Instruct"},
                                   {"qwen3_next_80b_a3b", "Qwen--Qwen3-Next-80B-A3B"},
                                   {"qwen3_5_397b_a17b", "Qwen--Qwen3.5-397B-A17B"},
                                   {"qwen3_5_27b", "Qwen--Qwen3.5-27B"},
                                   {"nemotron3_nano", "nvidia--NVIDIA-Nemotron-3-Nano-30B-A3B-BF16"},
                                   {"nemotron3_super", "nvidia--NVIDIA-Nemotron-3-Super-120B-A12B-FP8"},
                                   {"jamba", "ai21labs--Jamba-v0.1"}}) {
    const Json models = read_published(text("{}.json", file), text("from std.models import {}", name))["models"];
    for (const char* key : {"parameters", "active_parameters", "cache_per_token", "state_per_request"}) {
      INFO(name << ' ' << key);
      CHECK(models[text("{}.{}", name, key)].number() == Near{models[text("m.{}", key)].number(), 1e-4});
    }
  }
}

}  // namespace
}  // namespace xhs::test
