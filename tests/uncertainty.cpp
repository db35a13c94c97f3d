// Decisions under uncertainty, against arithmetic and against worlds whose truth is known.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numbers>

#include "ir/support/text.h"
#include "tests/support/bound.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

/// The deviation of the logarithm of a time at peak rates: its 80% interval reaches a factor of e^0.7 to each side.
constexpr double kDeviation = 0.7 / 1.2815515655446004;

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

Json explore(const std::string& spec) { return results(spec, {"--explore"})["explore"]; }

/// Two boxes: `a` has the given price, and `b` another.
std::string boxes(const std::string& inputs, const std::string& a, const std::string& b) {
  return text(R"({}
    param vendor = "a" in ["a", "b"]
    node box {{ base_cost = if vendor == "a" then {} else {} }}
    system = box
    minimize system.cost)",
              inputs, a, b);
}

/// Two devices that stream the same work. With `siblings` they are one template.
std::string racers(bool siblings, double lead) {
  return text(R"(
    accelerator chip(speed: real) {{ flops = {{bf16: speed * 1 TFLOP/s}}; memory = hbm(1 TB, 1e9 PB/s); calibration = none; power = 1 W; cost = speed * 10 USD }}
    accelerator other: chip(1) {{}}
    param fast = false in [false, true]
    system = if fast then chip({}) else {}
    workload w: kernel {{ op = stream(flops = 1 TFLOP) }}
    minimize w.time)",
              1 + lead, siblings ? "chip(1)" : "other");
}

}  // namespace

TEST_CASE("a triangular price has the chances, the regret and the break-even of its arithmetic") {
  // Above its peak at 100, the chance of exceeding x is (160 - x)^2 / (80 x 60).
  const Json found = explore(boxes("uncertain price = 100 USD in 80 USD..160 USD", "price", "120 USD"));
  const double dearer = 40.0 * 40 / 4800;
  const double mean = (80 + 100 + 160) / 3.0;
  const double regret = 40.0 * 40 * 40 / 3 / 4800;
  CHECK(found["best.params.vendor"].text() == "a");
  CHECK(found["confidence"].number() == Near{1 - dearer, 1e-3});
  CHECK(found["points.1.chance_best"].number() == Near{dearer, 1e-3});
  CHECK(found["best.expected_goals.0"].number() == Near{mean, 1e-4});
  CHECK(found["best.regret"].number() == Near{regret, 1e-3});
  CHECK(found["points.1.regret"].number() == Near{120 - mean + regret, 1e-3});
  CHECK(found["best.goal_intervals.0.0"].number() == Near{80 + std::sqrt(0.1 * 80 * 20), 1e-3});
  CHECK(found["best.goal_intervals.0.1"].number() == Near{160 - std::sqrt(0.1 * 80 * 60), 1e-3});
  CHECK(found["break_even.price.value"].number() == Near{120, 1e-8});
  CHECK(found["break_even.price.params.vendor"].text() == "b");
  CHECK(found["settles.0.input"].text() == "price");
  CHECK(found["cheapest_of_tie.vendor"].text() == "a");
}

TEST_CASE("the winner is the best in expectation, and not at the likeliest values") {
  const Json found = explore(boxes("uncertain price = 100 USD in 80 USD..160 USD", "price", "110 USD"));
  CHECK(found["best.params.vendor"].text() == "b");
  CHECK(found["confidence"].number() == Near{50.0 * 50 / 4800, 1e-3});
  CHECK(found["break_even.price.value"].number() == 100);
}

TEST_CASE("lists are combined exactly, and a pinned input is certain") {
  const std::string spec = boxes("uncertain price = 2 USD in [1 USD, 2 USD, 6 USD]\nuncertain count = 1 in [1, 3]",
                                 "count * price", "6.5 USD");
  const Json found = explore(spec);
  CHECK(found["best.expected_goals.0"].number() == Near{6});
  CHECK(found["confidence"].number() == Near{5.0 / 6});
  CHECK(found["best.regret"].number() == Near{(18 - 6.5) / 6});
  CHECK(found["break_even.price.value"].type() == "null");
  const Json pinned = results(spec, {"--explore", "--set", "count=3"})["explore"];
  CHECK(pinned["best.params.vendor"].text() == "b");
  CHECK(pinned["confidence"].number() == Near{1.0 / 3});
}

TEST_CASE("inputs that meet in a kink are followed world by world") {
  // The larger of two symmetric triangles on 0..2 stays below 1.5 with the chance (7 / 8)^2.
  const Json found =
      explore(boxes("uncertain x = 1.0 in 0.0..2.0\nuncertain y = 1.0 in 0.0..2.0", "max(x, y) * 1 USD", "1.5 USD"));
  CHECK(found["confidence"].number() == Near{49.0 / 64, 3e-3});
  CHECK(found["interpolation_error"].number() == 0);
  CHECK(found["break_even.y.value"].number() == Near{1.5, 1e-8});
}

TEST_CASE("a budget lets another design win where the price allows") {
  const Json found = explore(R"(
    uncertain price = 10 USD in 6 USD..14 USD
    param count = 1 in 7..14
    node box { base_cost = count * price }
    system = box
    require system.cost <= 104 USD
    maximize count)");
  // Ten are the most for prices between 104 / 11 and 104 / 10.
  const auto below = [](double x) { return x < 10 ? (x - 6) * (x - 6) / 32 : 1 - (14 - x) * (14 - x) / 32; };
  CHECK(found["best.params.count"].number() == 10);
  CHECK(found["best.chance_feasible"].number() == Near{below(10.4), 1e-3});
  CHECK(found["confidence"].number() == Near{below(10.4) - below(104.0 / 11), 2e-3});
  CHECK(found["break_even.price.value"].number() == Near{10.4, 1e-8});
  CHECK(found["break_even.price.params.count"].number() == 9);
}

TEST_CASE("a winner that only just meets a limit is shown the safer choice, and no tie") {
  const std::string spec = R"(
    uncertain price = 10 USD in 10 USD..14 USD
    param count = 1 in 7..14
    node box { base_cost = count * price }
    system = box
    require system.cost <= 101 USD
    maximize count)";
  const std::string said = Sandbox().run(spec, {"--explore"}).out;
  INFO(said);
  // A price lies above x with a chance of ((14 - x) / 4)^2, and nine are the most between 101 / 10 and 101 / 9.
  CHECK(contains(said, "Confidence 5%"));
  CHECK(contains(said, "The safer choice has count = 9: it is the best with a chance of 47%."));
  CHECK(!contains(said, "a tie"));
  CHECK(!contains(said, "9 to 9"));
}

TEST_CASE("siblings share their error, so only a lead over another device is in doubt") {
  CHECK(explore(racers(true, 0.02))["confidence"].number() == 1);
  const Json found = explore(racers(false, 0.3));
  CHECK(found["confidence"].number() == Near{normal_below(std::log(1.3) / kDeviation / std::numbers::sqrt2), 0.005});
  CHECK(found["best.goal_intervals.0.1"].number() == Near{found["best.workloads.w.interval.time.1"].number(), 0.002});
  CHECK(contains(found["settles.0.measurement"].text(), "w on "));
  const std::string said = Sandbox().run(racers(false, 0.001), {"--explore"}).out;
  INFO(said);
  CHECK(contains(said,
                 "It is a tie with fast = false, which it beats only 50% of the time. The cheaper has fast = false."));
  CHECK(!contains(said, "proven"));
}

TEST_CASE("an input that needs simulations is followed through them") {
  const Json found = explore(R"(
    uncertain rate = 2 TFLOP/s in 1 TFLOP/s..3 TFLOP/s
    param ours = true in [true, false]
    accelerator chip { flops = {bf16: if ours then rate else 1.5 TFLOP/s}; memory = hbm(1 TB, 1e9 PB/s); calibration = none }
    system = chip
    workload w: kernel { op = stream(flops = 1 TFLOP) }
    minimize w.time)");
  CHECK(found["confidence"].number() == Near{7.0 / 8, 1e-3});
  CHECK(found["break_even.rate.value"].number() == Near{1.5e12, 1e-6});
  CHECK(found["best.expected_goals.0"].number() == Near{3 * std::log(3.0) - 4 * std::log(2.0), 1e-4});
}

TEST_CASE("prices reach a service's cost of tokens without another simulation") {
  const std::string spec = R"(
    from std.models import qwen3_0_6b
    from std.nvidia import dgx_h100, h100_sxm
    uncertain price = 30_000 USD in [30_000 USD, 60_000 USD]
    override h100_sxm { cost = price }
    system = dgx_h100
    workload chat: serving { model = qwen3_0_6b; input_tokens = 100; output_tokens = 10; concurrency = 8; samples = 20; plan { tp = 1; pp = 1 } }
    minimize chat.cost_per_million_tokens)";
  const auto at = [&](const char* setting) {
    return results(spec, {"--simulate", "--set", setting})["workloads.chat.cost_per_million_tokens"].number();
  };
  const Sandbox box;
  const Reply reply = box.run(spec, {"--explore", "--json", "--store", box.path("runs.db")});
  CHECK(reply.json()["explore.best.expected_goals.0"].number() ==
        Near{(at("price=30_000 USD") + at("price=60_000 USD")) / 2, 1e-6});
  CHECK(contains(box.run(spec, {"--explore", "--store", box.path("runs.db")}).err, "reused 1 run "));
}

TEST_CASE("at a given rate, the doubt is whether a service keeps up, and not what it serves") {
  const auto spec = [](double rate) {
    return text(R"(
      from std.models import qwen3_0_6b
      from std.nvidia import dgx_h100
      system = dgx_h100
      workload chat: serving {{
        model = qwen3_0_6b; input_tokens = 1000; output_tokens = 10; rate = {} / 1 s; max_tpot = 1 s
        plan {{ tp = 1; pp = 1; replicas = 1 }}
      }}
      minimize system.tco)",
                rate);
  };
  const Json light = explore(spec(10))["best"];
  const Json chat = light["workloads.chat"];
  CHECK(light["chance_feasible"].number() == 1);
  for (const std::string name : {"tokens_per_s", "cost_per_million_tokens"}) {
    for (const char* end : {"0", "1"})
      CHECK(chat[text("interval.{}.{}", name, end)].number() == Near{chat[name].number(), 1e-9});
  }

  const Json heavy = explore(spec(0.85 * 10 * (1 + chat["headroom"].number())))["best"];
  const double capacity = 1 + heavy["workloads.chat.headroom"].number();
  const double deviation = std::log(capacity / (1 + heavy["workloads.chat.interval.headroom.0"].number())) / 1.28155;
  CHECK(heavy["chance_feasible"].number() == Near{normal_below(std::log(capacity) / deviation), 0.002});
  CHECK(heavy["chance_feasible"].number() < 0.9);
}

TEST_CASE("in worlds with known errors, a stated confidence is right as often as it says") {
  constexpr int kWorlds = 600;
  constexpr int kDevices = 3;
  Dice dice(20);
  const auto uniform = [&] { return dice.between(1, 1 << 30) / real(1 << 30); };
  const auto normal = [&] {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  };
  // The data sheets give rates, and each true rate lies off its own by the error that the model states.
  std::string sheets;
  std::vector<int> fastest;
  for (int world = 0; world < kWorlds; ++world) {
    std::vector<double> truth;
    sheets += '[';
    for (int device = 0; device < kDevices; ++device) {
      const double stated = std::exp(normal());
      sheets += text("{}, ", stated);
      truth.push_back(stated * std::exp(kDeviation * normal()));
    }
    sheets += "], ";
    fastest.push_back(static_cast<int>(std::ranges::max_element(truth) - truth.begin()));
  }
  const Json found = explore(text(R"(
    let sheets = [{}]
    sweep world = 0 in 0..<{}
    param device = 0 in 0..2
    accelerator a {{ flops = {{bf16: sheets[world][device] * 1 TFLOP/s}}; memory = hbm(1 TB, 1e9 PB/s); calibration = none }}
    accelerator b: a {{}}
    accelerator c: a {{}}
    system = [a, b, c][device]
    workload w: kernel {{ op = stream(flops = 1 TFLOP) }}
    minimize w.time)",
                                  sheets, kWorlds));
  for (const auto& [low, high] : {std::pair(0.3, 0.7), {0.7, 0.9}, {0.9, 1.0}}) {
    double count = 0;
    double stated = 0;
    double right = 0;
    for (const Json& scenario : found["scenarios"].items()) {
      const double confidence = scenario["confidence"].number();
      if (confidence <= low || confidence > high) continue;
      ++count;
      stated += confidence;
      right +=
          scenario["best.params.device"].number() == fastest[std::lround(scenario["sweeps.world"].number())] ? 1 : 0;
    }
    INFO(right << " of " << count << " were right, at a mean confidence of " << stated / count);
    REQUIRE(count > 100);
    CHECK(std::abs(right - stated) < 3 * std::sqrt(stated * (1 - stated / count)));
  }
}

}  // namespace xhs::test
