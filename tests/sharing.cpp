// Laws of jobs that share a machine, on seeded random specs.
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "ir/support/text.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

TEST_CASE("equal all-reduces on one link each take as many times as long as there are of them") {
  const Sandbox box;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): a test is to repeat
  for (int trial = 0; trial < 12; ++trial) {
    const auto jobs = 2 + random() % 3;
    std::string spec = text(R"(protocol lane {{ bandwidth = {0} GB/s; latency = 0 s }}
      accelerator chip {{ flops = {{bf16: 1 TFLOP/s}}; memory = hbm(1 TB, 1 TB/s); calibration = none; port up = lane }}
      switch hub {{ port net[{1} + 1] = lane; latency = 0 s }}
      node box {{ part gpus[{1}] = chip; part hubs[1] = hub; link gpus.up -- hubs.net[0..<{1}] }}
      cluster hall {{ part boxes[2] = box; link boxes[0].hubs.net[{1}] -- boxes[1].hubs.net[{1}] }}
      system = hall
      workload sum(place: int): collective {{ op = all_reduce; size = {2} MB; on = system.boxes.gpus[place] }}
      workload first: sum(0) {{}}
      )",
                            1 + random() % 400, jobs, 1 + random() % 9000);
    const double alone = box.run(spec, {"--simulate", "--json"}).json()["workloads.first.time"].number();
    spec += text("workload all: together {{ jobs = [first] + [sum(place) for place in 1..<{}] }}\n", jobs);
    INFO(spec);
    const Json shared = box.run(spec, {"--simulate", "--json"}).json()["workloads"];
    CHECK(shared["first.time"].number() == Near{static_cast<double>(jobs) * alone, 1e-9});
    CHECK(shared["all.slowdown"].number() == Near{static_cast<double>(jobs), 1e-9});
  }
}

TEST_CASE("a job alone in a together equals itself") {
  const Sandbox box;
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed): a test is to repeat
  for (int trial = 0; trial < 2; ++trial) {
    const auto size = 1 + random() % 8;
    for (const std::string& job :
         {text("training {{ model = qwen3_0_6b; sequence = {}; global_batch = 32 }}", 256 * size),
          text(
              "serving {{ model = qwen3_0_6b; input_tokens = 200; output_tokens = 20; rate = {} / 1 s; samples = 50 }}",
              size),
          text("rl {{ model = qwen3_0_6b; rollouts = 32; input_tokens = 50; output_tokens = lognormal({}) }}",
               20 * size),
          text("collective {{ op = all_to_all; size = {} MB }}", size),
          text("hpcg {{ grid = [{}, 64, 64] }}", 64 * size), text("cg {{ grid = [{}, 20, 20] }}", 10 * size),
          text("sparse_lu {{ grid = [{}, 20]; block = 32 }}", 10 * size),
          text("kernel {{ op = gemm({}, 512, 512) }}", 64 * size)}) {
      const std::string spec = text(
          "from std.nvidia import superpod\nfrom std.models import qwen3_0_6b\n"
          "system = superpod(nodes = {})\nworkload w: {}\n",
          1 + trial, job);
      INFO(spec);
      const Json alone = box.run(spec, {"--simulate", "--json"}).json()["workloads.w"];
      const Json held =
          box.run(spec + "workload all: together { jobs = [w] }\n", {"--simulate", "--json"}).json()["workloads.w"];
      CHECK(held["slowdown"].number() == 1);
      REQUIRE(alone.has("time"));
      for (const std::string& key : alone.keys()) CHECK(held[key].text() == alone[key].text());
    }
  }
}

TEST_CASE("a trace's conversations hit the cache as often on 32 replicas as on one, if the router follows them") {
  const Sandbox box;
  std::mt19937_64 random(3);  // NOLINT(bugprone-random-generator-seed): a test is to repeat
  std::vector<std::vector<int>> conversations(100, {0});
  std::string trace;
  int next_block = 1;
  for (int request = 0; request < 2000; ++request) {
    std::vector<int>& blocks = conversations[random() % conversations.size()];
    for (int added = 0; added < 2; ++added) blocks.push_back(next_block++);
    std::vector<std::string> ids;
    ids.reserve(blocks.size());
    for (const int block : blocks) ids.push_back(std::to_string(block));
    trace += text(R"({{"timestamp": {}, "input_length": {}, "output_length": 20, "hash_ids": [{}]}})", 100 * request,
                  512 * blocks.size(), join(ids)) +
             '\n';
    blocks.back() = next_block++;  // the last block goes on differently
  }
  box.write("talk.jsonl", trace);
  const auto hit_rate = [&](int replicas, std::string_view router) {
    const std::string spec = text(R"(from std.sketch import flat
      accelerator chip {{ flops = {{bf16: 100 TFLOP/s}}; memory = hbm(1 TB, 10 TB/s); calibration = none }}
      model tiny {{ layers = 8; hidden = 1000; heads = 10; vocab = 1 }}
      cluster hall {{ part gpus[{}] = chip; fabric net = ideal(1 TB/s) over gpus }}
      system = hall
      workload w: serving {{ model = tiny; requests = "talk.jsonl"; router = {}; plan {{ tp = 1; pp = 1 }} }})",
                                  replicas, router);
    return box.run(spec, {"--simulate", "--json"}).json()["workloads.w.prefix_hit_rate"].number();
  };
  const double on_one = hit_rate(1, "sticky");
  CHECK(on_one > 0.8);
  CHECK(hit_rate(32, "sticky") == Near{on_one, 0.005});
  CHECK(hit_rate(32, "cache_aware") == Near{on_one, 0.005});
  CHECK(hit_rate(32, "round_robin") < on_one / 2);
}

TEST_CASE("a store gives back the jobs of a together") {
  const Sandbox box;
  const std::string spec = R"(from std.nvidia import superpod
    from std.models import qwen3_0_6b
    param nodes = 2 in [2, 3]
    system = superpod(nodes = nodes)
    workload chat: serving { model = qwen3_0_6b; input_tokens = 200; output_tokens = 20; rate = [5 / 1 s, 9 / 1 s]; samples = 50 }
    workload post: rl { model = qwen3_0_6b; rollouts = 32; input_tokens = 50; output_tokens = 20 }
    workload fleet: together { jobs = [chat, post] }
    minimize post.step_time)";
  const auto workloads = [&] {
    return box.run(spec, {"--explore", "--json", "--store", box.path("runs.db")}).json()["workloads"].text();
  };
  const std::string fresh = workloads();
  CHECK(contains(fresh, "devices_needed"));
  CHECK(workloads() == fresh);
}

}  // namespace
}  // namespace xhs::test
