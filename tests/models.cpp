// What each kind of block weighs and keeps, against arithmetic on its shape.
#include "passes/layers/reach.h"
#include "passes/layers/stack.h"
#include "tests/support/bound.h"

namespace xhs::test {
namespace {

constexpr double kHidden = 1024;
/// Two tables of 1,000 words, and the last norm.
constexpr double kEnds = 2 * 1000 * kHidden + kHidden;

std::string model_of(const std::string& block, const std::string& more = "") {
  return text("model m {{ hidden = 1024; vocab = 1000; stack = [{}] * 3; {} }}\n", block, more);
}

struct Sizes {
  double weights;
  double cache;
  double state;
};

/// Of one block.
Sizes sizes_of(const std::string& block, const std::string& more = "") {
  const Json model = results(model_of(block, more), {})["models.m"];
  return {(model["parameters"].number() - kEnds) / 3, model["cache_per_token"].number() / 3,
          model["state_per_request"].number() / 3};
}

passes::Stack stack_of(const std::string& block) {
  Bound bound(model_of(block) + R"(from std.nvidia import h100_sxm
    system = h100_sxm
    workload w: serving { model = m; input_tokens = 8; output_tokens = 8 })");
  return passes::Stack(bound.workload<ServingWorkload>().model);
}

/// What one block keeps of a request, on one rank.
double kept(const std::string& block, double tokens, Count tp = 1, Dtype cache = Dtype::Bf16) {
  return stack_of(block).state({.tp = tp}, tokens, cache).total().value / 3;
}

TEST_CASE("grouped-query attention keeps a key and a value for each key head") {
  const Sizes sizes = sizes_of("gqa(heads = 8, kv_heads = 2, head_dim = 64, value_dim = 32)");
  CHECK(sizes.weights == kHidden * (8 * 64 + 2 * (64 + 32) + 8 * 32 + 1));
  CHECK(sizes.cache == 2 * (64 + 32) * 2);
  CHECK(sizes.state == 0);
  CHECK(sizes_of("gqa(heads = 8, kv_heads = 2, head_dim = 64, value_dim = 32, output_gate = true)").weights ==
        sizes.weights + kHidden * 8 * 32);

  const std::string plain = "gqa(heads = 8, kv_heads = 2, head_dim = 64";
  const double token = 2 * 2 * 64 * 2;
  CHECK(kept(plain + ")", 5000) == 5000 * token);
  CHECK(kept(plain + ")", 5000, 1, Dtype::Fp8) == 5000 * token / 2);
  CHECK(kept(plain + ")", 5000, 2) == 5000 * token / 2);
  CHECK(kept(plain + ")", 5000, 8) == 5000 * token / 2);  // four ranks have a copy of each key head
  CHECK(kept(plain + ", window = 128)", 5000) == 128 * token);
  CHECK(kept(plain + ", window = 128)", 100) == 100 * token);
  CHECK(kept(plain + ", chunk = 512)", 5000) == 512 * token);
}

TEST_CASE("latent attention keeps one vector on every rank, and its indexer a key in 8 bits") {
  const std::string latent = "mla(heads = 8, q_rank = 256, kv_rank = 512";
  const Sizes sizes = sizes_of(latent + ")");
  const double down = kHidden * (256 + 512 + 64);
  const double up = 256 * 8 * (128 + 64) + 512 * 8 * (128 + 128);
  CHECK(sizes.weights == down + up + 8 * 128 * kHidden + 256 + 512 + kHidden);
  CHECK(sizes.cache == (512 + 64) * 2);
  CHECK(kept(latent + ")", 1000, 8) == 1000 * sizes.cache);

  const Sizes sparse = sizes_of(latent + ", indexer = indexer(heads = 4, head_dim = 128))");
  CHECK(sparse.weights == sizes.weights + 256 * 4 * 128 + kHidden * (128 + 4));
  CHECK(sparse.cache == sizes.cache + 128 + 4);
  const Sizes sharing = sizes_of(latent + ", indexer = indexer(shared = true))");
  CHECK(sharing.weights == sizes.weights);
  CHECK(sharing.cache == sizes.cache);
}

TEST_CASE("compressed attention keeps an entry for several tokens, and its window") {
  const double entry = 512 * 2;
  const Sizes local = sizes_of("compressed_attention(heads = 8)");
  CHECK(local.cache == 0);
  CHECK(local.state == 128 * entry);
  // The tokens of an unfinished entry wait as values and gates of 32 bits.
  const Sizes heavy = sizes_of("compressed_attention(heads = 8, ratio = 128)");
  CHECK(heavy.cache == entry / 128);
  CHECK(heavy.state == local.state + 128 * 2 * 512 * 4);
  // Overlapping entries take two series of twice the tokens.
  const Sizes sparse = sizes_of("compressed_attention(heads = 8, ratio = 4, indexer = indexer())");
  CHECK(sparse.cache == (entry + 128 + 4) / 4);
  CHECK(sparse.state == local.state + 2 * 4 * 2 * 2 * (512 + 128) * 4);
}

TEST_CASE("a recurrent block keeps its state and the last inputs of its convolution, whatever the length") {
  const Sizes first = sizes_of("mamba()");
  CHECK(first.weights == 3 * kHidden * 2048 + 2048 * (4 + 1 + 64 + 2 * 16 + 64 + 1 + 16 + 1) + kHidden);
  CHECK(first.state == 2048 * 16 * 4 + 2048 * 3 * 2);

  const double convolved = 32 * 64 + 2 * 8 * 128;
  const Sizes second = sizes_of("mamba2()");
  CHECK(second.weights == kHidden * (convolved + 2048 + 32) + convolved * 5 + 3 * 32 + 2048 + 2048 * kHidden + kHidden);
  CHECK(second.state == 32 * 64 * 128 * 4 + convolved * 3 * 2);
  CHECK(sizes_of("mamba2()", "state_type = bf16").state == 32 * 64 * 128 * 2 + convolved * 3 * 2);

  const std::string delta = "gated_delta(key_heads = 4, value_heads = 8)";
  const double channels = (2 * 4 + 8) * 128;
  const Sizes third = sizes_of(delta);
  CHECK(third.weights ==
        kHidden * (channels + 8 * 128 + 2 * 8) + channels * 4 + 2 * 8 + 128 + 8 * 128 * kHidden + kHidden);
  CHECK(third.state == 8 * 128 * 128 * 4 + channels * 3 * 2);

  CHECK(first.cache + second.cache + third.cache == 0);
  CHECK(kept(delta, 1e6) == third.state);
  CHECK(kept(delta, 10, 4) == third.state / 4);
  CHECK(kept("mamba2()", 10, 8) == second.state / 8);
  CHECK(kept("mamba2()", 10, 16) == 2 * 64 * 128 * 4 + (2 * 64 + 2 * 128) * 3 * 2);  // two ranks have each group
}

TEST_CASE("experts weigh their matrices, their router, and the projections of their latent") {
  const double router_and_norm = kHidden * (16 + 1);
  CHECK(sizes_of("moe(experts = 16, top_k = 2, width = 256, shared_width = 512)").weights ==
        3 * kHidden * (16 * 256 + 512) + router_and_norm);
  CHECK(sizes_of("moe(experts = 16, top_k = 2, width = 256, latent = 128)", "gated = false").weights ==
        16 * 2 * 128 * 256 + 2 * 128 * kHidden + router_and_norm);
}

TEST_CASE("a custom block has the figures that it is given") {
  const std::string custom = "custom_block(weights = 4_000_000, cache = 96 B, state = 2 kB)";
  const Sizes sizes = sizes_of(custom);
  CHECK(sizes.weights == Near{4e6});
  CHECK(sizes.cache == 96);
  CHECK(sizes.state == 2000);
  CHECK(kept(custom, 100, 4) == (100 * 96 + 2000) / 4.0);

  const auto flops = [](const std::string& fields) {
    return stack_of(text("custom_block(weights = 4_000_000{})", fields))
        .trained_flops({.prompts = {.sequences = 1, .length = 100}})
        .value;
  };
  const double trained_tokens = 3 * 3 * 100;  // of three blocks, forwards and twice backwards
  CHECK(flops(", flops = 20 MFLOP") - flops("") == Near{trained_tokens * 12e6});
  CHECK(flops("") - flops(", flops = 1 MFLOP") == Near{trained_tokens * 7e6});
}

TEST_CASE("the keys that a prompt's queries see are those counted one by one") {
  Dice dice(15);
  for (int trial = 0; trial < 200; ++trial) {
    passes::Reach reach;
    const int sort = dice.between(0, 3);
    if (sort == 1) reach.window = dice.between(200, 2000);
    if (sort == 2) reach.chunk = dice.between(200, 2000);
    if (sort == 3) reach = {.ratio = dice.among({1, 4}), .chosen = dice.between(200, 900), .recent = 128};
    // Past the first chunk, a batch does not say where in its chunk a prompt goes on.
    const Count cached = dice.among({0, dice.between(1, reach.chunk > 0 ? 199 : 5000)});
    const Count length = dice.between(500, 5000);
    double seen = 0;
    for (Count position = cached; position < cached + length; ++position) {
      double keys = real(reach.chunk > 0 ? position % reach.chunk : position) / real(reach.ratio);
      for (const Count most : {reach.window, reach.chosen}) keys = most > 0 ? std::min(keys, real(most)) : keys;
      seen += keys + real(std::min(position, reach.recent));
    }
    INFO("trial " << trial);
    CHECK(reach.mean_keys({1, real(length), real(cached)}) == Near{seen / real(length), 0.01});
  }
}

TEST_CASE("a format weighs its values and its scales") {
  const auto bytes = [](const std::string& weights) {
    return results(model_of("mlp(4096)", "weights = " + weights), {})["models.m.weight_bytes"].number();
  };
  const double matrices = 3 * 3 * kHidden * 4096;
  const double wide = 2 * (kEnds + 3 * kHidden);
  for (const auto& [format, each] : {std::pair{"fp8", 1.0},
                                     {"fp8_block", 1 + 4.0 / (128 * 128)},
                                     {"mxfp8", 1 + 1.0 / 32},
                                     {"mxfp4", 0.5 + 1.0 / 32},
                                     {"nvfp4", 0.5 + 1.0 / 16},
                                     {"int4_g128", 0.5 + 2.0 / 128}}) {
    INFO(format);
    CHECK(bytes(format) == Near{wide + matrices * each});
  }
  CHECK(bytes("{experts: nvfp4, rest: bf16}") == wide + matrices * 2);
  CHECK(bytes("{head: fp8}") == wide + matrices * 2 - 1000 * kHidden);
  CHECK(bytes("fp8; unquantised = {mlp: [0]}") == wide + matrices * 4 / 3);
}

}  // namespace
}  // namespace xhs::test
