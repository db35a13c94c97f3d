// The search: its strategies against arithmetic optima, and that nothing is lost to a stop, a kill, a full disk or a
// lost rank.
#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include <sstream>

#include "ir/support/text.h"
#include "tests/support/sandbox.h"
#include "tools/xhsc/command.h"

namespace xhs::test {
namespace {

/// A GEMM takes 1 / (count x rate), and the best that the budget of 240 allows is 12 x 20: 1 ms.
constexpr const char* kProduct = R"(
param count = 1 in 1..40
param rate = 1 in 1..40
accelerator chip {
  flops = {bf16: count * rate * 1 TFLOP/s}; memory = hbm(1 TB, 1e9 PB/s); calibration = none
  cost = (10 * count + 6 * rate) * 1 USD; power = 1 W
}
system = chip
workload w: kernel { op = stream(flops = 240 GFLOP) }
require system.cost <= 240 USD, "the budget"
minimize w.time
)";

constexpr const char* kPods = R"(
from std.models import llama3_8b
from std.nvidia import superpod
param nodes = 1 in 1..12
system = superpod(nodes = nodes)
workload w: training { model = llama3_8b; sequence = 2048; global_batch = 96 }
workload odd: training { model = llama3_8b; sequence = 2048; global_batch = 96; sync_every = 2 }
require w.peak_memory <= 60 GB
require system.cost <= 3.5e6 USD
minimize w.step_time
)";

Count reused(const Reply& reply) {
  return contains(reply.err, "reused ") ? std::stoll(reply.err.substr(reply.err.find("reused ") + 7)) : 0;
}

}  // namespace

TEST_CASE("every strategy keeps to its budget, and the guided ones find the optimum") {
  for (const std::string strategy : {"auto", "guided", "learned", "estimated", "random", "anneal", "nsga2"}) {
    INFO(strategy);
    const std::vector<std::string> flags = {"--explore", "--budget", "8", "--strategy", strategy};
    const Json found = results(kProduct, flags)["explore"];
    CHECK(found["simulated"].number() == 8);
    CHECK(found["proven"].text() == "false");
    CHECK(found["strategy"].text() == (strategy == "auto" ? "guided" : strategy));
    CHECK(found["best.goals.0"].number() >= 0.001 * (1 - 1e-9));
    if (strategy == "auto" || strategy == "learned" || strategy == "estimated")
      CHECK(found["best.goals.0"].number() == Near{0.001});
  }
}

TEST_CASE("the answers name what binds, what relaxing it buys, and the cheapest design within the error") {
  const Json found = results(kProduct, {"--explore"})["explore"];
  CHECK(found["proven"].text() == "true");
  const Json bound = found["constraints.0"];
  CHECK(contains(bound["rule"].text(), "the budget"));
  const double count = bound["params.count"].number();
  const double rate = bound["params.rate"].number();
  CHECK(bound["excess"].number() == Near{(10 * count + 6 * rate) / 240 - 1});
  CHECK(bound["gain"].number() == Near{1 - 240 / (count * rate)});
  CHECK(contains(found["why.0"].text(), "240 times as fast"));

  const Json near = results(R"(
param rate = 100 in 80..100
calibration rough { gemm_error = 10%; kernel_overhead = 0 s }
accelerator chip { flops = {bf16: rate * 1 TFLOP/s}; memory = hbm(1 TB, 1e9 PB/s); calibration = rough; cost = rate * 1 USD }
system = chip
workload w: kernel { op = gemm(100_000, 100_000, 100_000) }
minimize w.time)",
                            {"--explore"})["explore"];
  CHECK(near["cheapest.params.rate"].number() == 91);  // 100 / 91 is 9.9% slower

  const Json in_steps = results(R"(
param rate = 100 in 80..100
calibration rough { gemm_error = 10%; kernel_overhead = 0 s }
accelerator chip {
  flops = {bf16: rate * 1 TFLOP/s}; memory = hbm(1 TB, 1e9 PB/s); calibration = rough; cost = ceil(rate / 5) * 1 USD
}
system = chip
workload w: kernel { op = gemm(100_000, 100_000, 100_000) }
minimize w.time)",
                                {"--explore"})["explore"];
  CHECK(in_steps["cheapest.params.rate"].number() == 95);  // the fastest of those that cost as much as 91
}

TEST_CASE("a search gives its winner the advice that a run of that design gets, and no other design any") {
  const std::string spec = R"(
from std.models import deepseek_v3
from std.nvidia import superpod, dgx_b200
param nodes = 16 in [12, 16]
system = superpod(dgx_b200, nodes)
workload w: serving { model = deepseek_v3; weights = fp8; input_tokens = 4096; output_tokens = 512; max_tpot = 30 ms }
maximize w.tokens_per_s
)";
  const Json alone = results(spec);
  REQUIRE(alone["diagnostics.0.code"].text() == "better-plan");
  const Json found = results(spec, {"--explore"});
  REQUIRE(found["explore.best.params.nodes"].number() == 16);
  CHECK(found["diagnostics.0.message"].text() == alone["diagnostics.0.message"].text());
  CHECK(found["explore.best.goals.0"].number() == alone["workloads.w.tokens_per_s"].number());
  CHECK_FALSE(found["explore.points.0"].has("diagnostics"));
}

TEST_CASE("a search in which no service carries its load says what the nearest miss could carry") {
  const std::string spec = R"(
from std.models import llama3_8b
from std.nvidia import superpod
param nodes = 2 in 1..2
system = superpod(nodes = nodes)
workload w: serving { model = llama3_8b; input_tokens = 2048; output_tokens = 128; rate = 5000 / 1 s; max_tpot = 20 ms }
minimize system.cost
)";
  const Sandbox sandbox;
  const std::string alone = sandbox.run(spec, {"--simulate", "--json"}).json()["diagnostics.0.message"].text();
  CHECK(contains(alone, "The most that it can carry within its limits is"));
  CHECK(contains(sandbox.run(spec, {"--explore"}).err, alone));
}

TEST_CASE("a space of 10^12 points, nearly all illegal, is searched without being listed") {
  const Json found = results(R"(
param slot[12] = 9 in 0..9
accelerator chip { flops = {bf16: (1 + 5 * slot[0] + 2 * slot[5] + slot[7]) * 1 TFLOP/s}; memory = hbm(1 TB, 1e9 PB/s); calibration = none }
system = chip
workload w: kernel { op = stream(flops = 31 TFLOP) }
require sum(slot) <= 6
minimize w.time)",
                             {"--explore", "--budget", "16"})["explore"];
  CHECK(found["space"].number() == 1e12);  // of which C(18, 6) = 18,564 are legal
  CHECK(found["illegal"].number() < 20'000);
  CHECK(found["best.goals.0"].number() == Near{1});
}

TEST_CASE("without its plugin the learned strategy says so, and the search still works") {
  const Sandbox box;
  const Reply reply = shell(text("XHS_PLUGINS=absent xhsc {} --explore --budget 8 --strategy learned --json",
                                 box.write("design.xhs", kProduct)));
  CHECK(reply.status == 0);
  CHECK(reply.json()["diagnostics.0.code"].text() == "no-plugin");
  CHECK(reply.json()["explore.best.goals.0"].number() == Near{0.001});
}

TEST_CASE("a store gives the same result again, and an edited spec reuses what still holds") {
  const Sandbox box;
  const std::vector<std::string> flags = {"--explore", "--json", "--store", box.path("runs.db")};
  const Reply plain = box.run(kPods, {"--explore", "--json"});
  CHECK(box.run(kPods, flags).out == plain.out);
  const Reply again = box.run(kPods, flags);
  CHECK(again.out == plain.out);
  CHECK(reused(again) >= 20);

  const std::string edited = "// A new line moves every place.\n" + std::string(kPods) + "minimize system.cost\n";
  const Reply after = box.run(edited, flags);
  CHECK(after.out == box.run(edited, {"--explore", "--json"}).out);
  CHECK(reused(after) >= 10);
  CHECK(
      reused(box.run(std::string(kPods) + "from std.nvidia import h100_sxm\noverride h100_sxm { calibration = none }\n",
                     flags)) == 0);
}

TEST_CASE("a store notices that a data file has changed") {
  const Sandbox box;
  for (const int seconds : {2, 3}) {
    box.write("flow.json", text(R"({{"workflow": {{"tasks": [{{"name": "a", "runtimeInSeconds": {}}}]}}}})", seconds));
    const Reply reply = box.run("cpu core {}\nsystem = core\nworkload w: tasks { file = \"flow.json\" }",
                                {"--simulate", "--json", "--store", box.path("runs.db")});
    CHECK(reply.json()["workloads.w.time"].number() == seconds);
  }
}

TEST_CASE("a damaged, newer or foreign store is reported and left untouched") {
  const Sandbox box;
  REQUIRE(box.run(kPods, {"--simulate", "--store", box.path("sound.db")}).status == 0);
  const std::string sound = box.read("sound.db");
  std::string altered = sound;
  for (std::size_t place = 0; (place = altered.find("step_time", place)) != std::string::npos;) altered[place] = 'x';
  const auto with_byte = [&](std::size_t place, char byte) { return std::string(sound).replace(place, 1, 1, byte); };
  // SQLite's header has the user's version at 60 and the application at 68.
  for (const auto& [content, words] : {std::pair(sound.substr(0, sound.size() - 3000), "damaged"),
                                       {altered, "damaged"},
                                       {with_byte(63, 2), "newer xhsc"},
                                       {with_byte(68, 1), "another program"},
                                       {std::string(500, 'x'), "not a store"}}) {
    const Reply reply = box.run(kPods, {"--explore", "--store", box.write("odd.db", content)});
    INFO(reply.err);
    CHECK(reply.status == 2);
    CHECK(contains(reply.err, words));
    CHECK(box.read("odd.db") == content);
  }
}

TEST_CASE("a search that is stopped gives the best so far, and goes on from its store") {
  const Sandbox box;
  const std::vector<std::string> call = {
      box.write("design.xhs", kPods), "--explore", "--json", "--jobs", "1", "--store", box.path("runs.db")};
  std::ostringstream out;
  std::ostringstream err;
  int asked = 0;
  // It is asked before each of the 12 checks, and then before each simulation.
  CHECK(tools::run_command(call, {.out = out, .err = err, .interrupted = [&] { return ++asked > 12 + 4; }}) == 130);
  const Json stopped(out.str());
  CHECK(stopped["diagnostics.0.code"].text() == "interrupted");
  CHECK(stopped["explore.simulated"].number() == 4);
  CHECK(stopped["explore.best.params.nodes"].number() == 4);
  CHECK(tools::run_command({call[0], "--explore", "--csv", box.write("earlier.csv", "kept")},
                           {.out = out, .err = err, .interrupted = [] { return true; }}) == 130);
  CHECK(box.read("earlier.csv") == "kept");
  const Reply resumed = xhsc(call);
  CHECK(reused(resumed) >= 8);
  CHECK(resumed.out == xhsc({call[0], "--explore", "--json"}).out);
}

TEST_CASE("after a kill, a lost rank or a full disk, a rerun ends with the same result") {
  const Sandbox box;
  const std::string search = text("xhsc {} --explore --json --jobs 1", box.write("design.xhs", kPods));
  const std::string stored = text("{} --store {}", search, box.path("runs.db"));
  const std::string expected = shell(search).out;
  const std::string until_begun =
      text("until [ -s {} ] || ! kill -0 $!; do sleep 0.01; done; sleep 0.1", box.path("runs.db"));
  const std::string mishaps[] = {
      text("{} & {}; kill -9 $!; wait", stored, until_begun),
      text("mpiexec -n 2 sh -c 'echo $$ > {}.$PMI_RANK; exec {}' & {}; kill -9 $(cat {}.1); wait", box.path("pid"),
           stored, until_begun, box.path("pid")),
      text("{0} & {0}; wait", stored),
  };
  for (const std::string& mishap : mishaps) {
    INFO(mishap);
    std::filesystem::remove(box.path("runs.db"));
    shell(mishap);
    CHECK(shell(stored).out == expected);
  }
  std::filesystem::remove(box.path("runs.db"));
  const Reply full = shell(text("{{ (ulimit -f 16; {}; echo status $? >&2) 2>&1 >&3 | cat >&2; }} 3>&1 | cat", stored));
  CHECK(contains(full.err, "not all of this run could be kept"));
  CHECK(contains(full.err, "status 2"));
  CHECK(full.json()["explore"].text() == Json(expected)["explore"].text());
  CHECK(shell(stored).out == expected);
}

TEST_CASE("MPI ranks and threads give the result of one thread") {
  const Sandbox box;
  for (const auto& [spec, flags] : {std::pair(kPods, ""), {kProduct, "--budget 8"}, {kProduct, "--set count=40"}}) {
    const std::string search = text("xhsc {} --explore --json {}", box.write("design.xhs", spec), flags);
    const Reply alone = shell(search + " --jobs 1");
    const Reply spread = shell("mpiexec -n 3 " + search + " --jobs 2");
    INFO(spread.err);
    CHECK(spread.out == alone.out);
    CHECK(spread.status == alone.status);
  }
}

}  // namespace xhs::test
