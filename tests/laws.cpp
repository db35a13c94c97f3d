// What must hold of the cost model, the estimator and the simulator, on seeded random inputs.
#include "runtime/workloads/training/inputs.h"
#include "runtime/workloads/training/step.h"
#include "tests/support/bound.h"

namespace xhs::test {
namespace {

using namespace runtime;

constexpr const char* kImports = R"(
from std.nvidia import a100_80gb, b200, dgx_h100, dgx_h200, h100_sxm, l40s, l40s_server, qm9700, superpod
from std.links import ib_ndr
from std.racks import racks_of
from std.sketch import flat, two_tier
)";

/// A training workload's estimator.
struct Planner {
  explicit Planner(const std::string& spec, const Boost& boost = {})
      : bound(kImports + spec),
        machine(bound.design.built_system(), bound.workload<TrainingWorkload>(), boost),
        placement(machine, Dtype::Bf16),
        job(job_of(bound.workload<TrainingWorkload>(), placement.calibration().ideal)),
        choices(choices_of(bound.workload<TrainingWorkload>())),
        estimator(job, placement) {}

  Found search(std::size_t keep = 1, bool prune = true) { return search_plans(estimator, choices, {keep, 1, prune}); }

  Bound bound;
  Machine machine;
  Placement placement;
  Job job;
  PlanChoices choices;
  Estimator estimator;
};

std::string random_machine(Dice& dice) {
  switch (dice.between(0, 3)) {
    case 0:
      return text(
          "system = superpod(nodes = {}, oversubscription = {}, switch = qm9700 with {{ port net[8] = ib_ndr }})\n",
          dice.between(1, 7), dice.among({1, 4}));
    case 1: return text("system = two_tier(h100_sxm, {}, {}, 25 GB/s)\n", dice.between(8, 48), dice.among({4, 6, 8}));
    case 2: return text("system = superpod(l40s_server, {})\n", dice.between(1, 5));
    default:
      return text(R"(cluster mixed {{
                       part racks = racks_of(dgx_h100, {}, 2) + racks_of(dgx_h200, {}, 4)
                       fabric net = fat_tree(qm9700, 3, leaf_ports = 6) over racks.servers.nics.net
                     }}
                     system = mixed
                     )",
                  dice.between(1, 3), dice.between(1, 2));
  }
}

std::string random_job(Dice& dice, const std::string& plan = "") {
  const int experts = dice.among({0, 0, 4});
  return text(
      R"(model m {{ layers = {}; hidden = {}; heads = 12; vocab = 32_000; experts = {}; top_k = {}; ffn = 8191 }}
                 workload w: training {{ model = m; sequence = {}; global_batch = {}; plan {{ {} }} }})",
      dice.among({6, 8, 11}), dice.among({1536, 6144}), experts, experts / 2, dice.among({2038, 4094}),
      dice.among({24, 48}), plan);
}

TEST_CASE("no kernel beats the peak rates, and none slows with more of them") {
  Dice dice(1);
  for (const char* name : {"a100_80gb", "h100_sxm", "b200", "l40s", "h100_sxm with { calibration = none }"}) {
    Bound bound(text("{}system = {}", kImports, name));
    const Device device = device_of(bound.design.built_system().root);
    int faults = 0;
    for (int round = 0; round < 3000; ++round) {
      const auto size = [&](double most) { return std::round(dice.around(1, most)); };
      const Dtype dtype = device.has(Dtype::Fp8) && round % 2 == 0 ? Dtype::Fp8 : Dtype::Bf16;
      const Gemm gemm{size(1e5), size(1e5), size(1e5), dtype};
      const Attention attention = (round % 3 == 0 ? ops::decode_attention : ops::prefill_attention)(
          size(500), size(1e5), 8 * size(16), 8, 128, dtype);
      Device better = device;
      better.rated[static_cast<int>(dtype)] = device.peak(dtype) * dice.among({1.0, 1.01, 2.0});
      better.bandwidth = device.bandwidth * dice.among({1.0, 1.01, 2.0});
      const auto check = [&](auto price, const auto& kernel) {
        const Time time = price(device, kernel, 1);
        faults += at_most((kernel.flops() / device.peak(dtype)).value, time.value) ? 0 : 1;
        faults += at_most((kernel.bytes() / device.bandwidth).value, time.value) ? 0 : 1;
        faults += at_most(price(better, kernel, 1).value, time.value) ? 0 : 1;
      };
      check([](const Device& on, const Gemm& shape, double speed) { return gemm_time(on, shape, speed); }, gemm);
      check(attention_time, attention);
      // A smaller product is never much slower.
      faults +=
          gemm_time(device, {size(gemm.m), size(gemm.n), size(gemm.k), dtype}) > 1.5 * gemm_time(device, gemm) ? 1 : 0;
    }
    INFO(name);
    CHECK(faults == 0);
  }
}

TEST_CASE("a collective is no faster when larger, no slower on faster links, and never beats a device's ports") {
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const std::string spec = random_machine(dice) + random_job(dice);
    Planner plain(spec);
    Planner faster(spec, {.links = {dice.around(1, 3), dice.around(1, 3), dice.around(1, 3)}});
    Group group = plain.machine.processors();
    group.resize(dice.between(2, static_cast<int>(group.size())));
    Communicator here(plain.machine.builder(), {group}, true);
    Communicator there(faster.machine.builder(), {group}, true);
    const Calibration& calibration = plain.placement.calibration();
    INFO(spec);
    for (const Collective op :
         {Collective::AllReduce, Collective::AllGather, Collective::AllToAll, Collective::Broadcast}) {
      Time before;
      int faults = 0;
      for (int doubling = 3; doubling < 34; ++doubling) {
        const Bytes size{std::ldexp(1, doubling)};
        const Time time = here.price(op, size, calibration).time;
        faults += time < before || !at_most(there.price(op, size, calibration).time.value, time.value) ? 1 : 0;
        faults += time < size / 2 / Bandwidth{450e9 + 63e9} ? 1 : 0;
        before = time;
      }
      CHECK(faults == 0);
    }
    const auto ring = [&](Collective op) { return here.price(op, Bytes{1e9}, {}, Algorithm::Ring).time.value; };
    CHECK(ring(Collective::ReduceScatter) + ring(Collective::AllGather) == Near{ring(Collective::AllReduce)});
  }
}

TEST_CASE("pruning never changes the best plans") {
  for (int seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const std::string spec = random_machine(dice) + random_job(dice);
    const Found pruned = Planner(spec).search(3);
    const Found all = Planner(spec).search(3, false);
    INFO(spec);
    REQUIRE(pruned.best.size() == all.best.size());
    for (std::size_t i = 0; i < all.best.size(); ++i) CHECK(pruned.best[i].plan == all.best[i].plan);
    CHECK(all.best.at(0).fit.fullness <= 1);
  }
}

TEST_CASE("pruning never changes the best plans of unequal layers, and every layer is on one stage") {
  for (int seed = 0; seed < 8; ++seed) {
    Dice dice(seed);
    const std::string spec =
        random_machine(dice) + text(R"(
      model m {{
        layers = 9; hidden = 3072; heads = 12; vocab = 32_000; ffn = {}; experts = 4; top_k = 2; expert_ffn = 16_381
        dense_layers = {}; sliding_window = 512; full_attention_every = {}
      }}
      workload w: training {{ model = m; sequence = 4094; global_batch = 24 }})",
                                    dice.among({1024, 65'536}), dice.between(1, 6), dice.between(2, 4));
    Planner planner(spec);
    const Found pruned = planner.search(3);
    const Found all = Planner(spec).search(3, false);
    INFO(spec);
    REQUIRE(pruned.best.size() == all.best.size());
    for (std::size_t i = 0; i < all.best.size(); ++i) {
      CHECK(pruned.best[i].plan == all.best[i].plan);
      const ops::Program program = step_program(planner.estimator, pruned.best[i].plan);
      std::vector<int> order;
      for (const ops::Program::Chunk& chunk : program.chunks) {
        for (const auto& [block, count] : chunk.runs) {
          if (block >= passes::Stack::kFirstLayer && block < planner.job.stack.blocks())
            order.insert(order.end(), count, block);
        }
      }
      CHECK(order == planner.job.stack.order());
    }
  }
}

TEST_CASE("long groups are estimated from their beginnings") {
  for (const char* plan :
       {"tp = 8; pp = 1; dp = 1536; zero = 1", "tp = 2; cp = 2; pp = 3; dp = 1024; zero = 0; order = dp_outermost"}) {
    Planner planner(text(R"(system = two_tier(h100_sxm, 12_288, 8, 25 GB/s)
      software blocking {{ dp_overlap = 0 }}
      model m {{ layers = 6; hidden = 4096; heads = 32; vocab = 1 }}
      workload w: training {{ model = m; sequence = 1024; global_batch = 3072; software = blocking; plan {{ {} }} }})",
                         plan));
    const Plan best = planner.search().best.at(0).plan;
    const Placement::Sample sample = planner.placement.sample(best, Axis::Data);
    Communicator whole(planner.machine.builder(), planner.placement.groups(best, Axis::Data, 0, 0, best.stage_width()));
    CHECK(sample.repeats > 1);
    for (const Collective op : {Collective::AllReduce, Collective::AllGather}) {
      const Calibration& links = planner.estimator.links();
      CHECK(sample.communicator.price(op, Bytes{1e8}, links, Algorithm::Fastest, nullptr, sample.repeats).time.value ==
            Near{whole.price(op, Bytes{1e8}, links).time.value, 0.01});
    }
  }
}

TEST_CASE("the best plan is no slower with more of any resource") {
  for (int seed = 0; seed < 8; ++seed) {
    Dice dice(seed);
    const std::string spec = random_machine(dice) + random_job(dice);
    const Time before = Planner(spec).search().best.at(0).step;
    INFO(spec);
    for (const Boost& boost : {Boost{.flops = 1.3}, Boost{.memory_bandwidth = 1.3}, Boost{.memory_capacity = 1.3},
                               Boost{.links = {1.3, 1.3, 1.3}}}) {
      CHECK(at_most(Planner(spec, boost).search().best.at(0).step.value, before.value));
    }
  }
}

TEST_CASE("a folded step equals the unfolded one, and neither beats its arithmetic") {
  Count folded_pipelines = 0;
  Count all_pipelines = 0;
  for (int seed = 0; seed < 25; ++seed) {
    Dice dice(seed);
    const std::string spec = random_machine(dice) + random_job(dice, text("tp = {}; pp = {}; zero = [0, 1]",
                                                                          dice.among({1, 2, 3}), dice.between(1, 2)));
    Planner planner(spec, {.memory_capacity = 10});
    INFO(spec);
    for (const Candidate& candidate : planner.search(2).best) {
      const Step folded = simulate_step(planner.estimator, candidate.plan, true);
      const Step whole = simulate_step(planner.estimator, candidate.plan, false);
      CHECK(folded.time.value == Near{whole.time.value});
      CHECK(whole.time > planner.job.model_flops() /
                             (planner.placement.kinds()[0]->peak(Dtype::Bf16) * real(candidate.plan.devices())));
      folded_pipelines += folded.pipelines;
      all_pipelines += whole.pipelines;
    }
  }
  CHECK(folded_pipelines < all_pipelines / 2);
}

TEST_CASE("the bound that spares a replay never rules out a step that would win") {
  for (int seed = 0; seed < 25; ++seed) {
    Dice dice(seed);
    const std::string spec = random_machine(dice) + random_job(dice, text("pp = {}", dice.between(1, 2)));
    Planner planner(spec, {.memory_capacity = 10});
    INFO(spec);
    for (const Candidate& candidate : planner.search(2).best) {
      const Time time = simulate_step(planner.estimator, candidate.plan).time;
      CHECK(simulate_step_if_faster(planner.estimator, candidate.plan, 1.001 * time).value().time == time);
      CHECK_FALSE(simulate_step_if_faster(planner.estimator, candidate.plan, time / 100));
    }
  }
}

TEST_CASE("a long step that is extrapolated equals the whole one") {
  for (int seed = 0; seed < 6; ++seed) {
    Dice dice(seed);
    const std::string spec =
        random_machine(dice) + text(R"(model m {{ layers = 12; hidden = 1536; heads = 12; vocab = 32_000 }}
      workload w: training {{ model = m; sequence = 1024; global_batch = 602; plan {{ dp = 2; micro_batch = 1; pp = {}; vp = {} }} }})",
                                    dice.between(2, 4), dice.between(1, 3));
    Planner planner(spec);
    const Plan plan = planner.search().best.at(0).plan;
    const Step whole = simulate_micro_batches(planner.estimator, plan, 301);
    const Step extrapolated = simulate_step(planner.estimator, plan);
    INFO(spec);
    CHECK(extrapolated.micro_batches < whole.micro_batches / 2);
    CHECK(extrapolated.time.value == Near{whole.time.value, 1e-3});
    CHECK(extrapolated.busy.back() == Near{whole.busy.back(), 1e-3});
  }
}

TEST_CASE("the estimator equals the simulator on balanced stages without contention or overlap") {
  for (int seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    const int pp = dice.among({1, 2, 4});
    const std::string spec = text(R"(
      system = flat(h100_sxm with {{ calibration = none; memory = hbm(1 TB, 1e9 PB/s) }}, 64, {})
      software plain {{ tp_overlap = 0; cp_overlap = 0; dp_overlap = 0; pp_overlap = 0; layer_overhead = 0 s }}
      model m {{ layers = 16; hidden = 4096; heads = 32; vocab = 1 }}
      workload w: training {{
        model = m; sequence = 4096; global_batch = 32; software = plain
        plan {{ tp = {}; cp = {}; dp = {}; pp = {}; vp = {}; zero = {}; micro_batch = 1 }}
      }})",
                                  pp == 1 ? "100 GB/s" : "1e6 PB/s", dice.among({1, 2}), dice.among({1, 2}),
                                  dice.among({1, 4}), pp, pp == 1 ? 1 : dice.among({1, 2, 4}), dice.between(0, 3));
    Planner planner(spec);
    const Candidate best = planner.search().best.at(0);
    INFO(spec);
    CHECK(simulate_step(planner.estimator, best.plan).time.value == Near{best.step.value, 1e-5});  // but for the head
  }
}

TEST_CASE("an interleaved pipeline pays a send's latency for every chunk that fills and drains it") {
  for (const auto& [pp, vp] : {std::pair(2, 4), std::pair(4, 2), std::pair(4, 4)}) {
    const auto step_times = [&](const char* latency) {
      Planner planner(text(R"(
        system = flat(h100_sxm with {{ calibration = none; memory = hbm(1 TB, 1e9 PB/s) }}, 4, 1e6 PB/s, {})
        software plain {{ pp_overlap = 1; layer_overhead = 0 s }}
        model m {{ layers = 16; hidden = 4096; heads = 32; vocab = 1 }}
        workload w: training {{
          model = m; sequence = 4096; global_batch = 16; software = plain
          plan {{ tp = 1; cp = 1; dp = 1; pp = {}; vp = {}; micro_batch = 1; recompute = none }}
        }})",
                           latency, pp, vp));
      const Candidate best = planner.search().best.at(0);
      return std::pair(best.step.value, simulate_step(planner.estimator, best.plan).time.value);
    };
    const auto [estimated, replayed] = step_times("0 s");
    const auto [slow_estimated, slow_replayed] = step_times("100 us");
    const double hops = 2 * (pp * vp - 1);
    INFO("pp " << pp << ", vp " << vp);
    CHECK(slow_estimated - estimated == Near{hops * 100e-6, 1e-6});
    CHECK(slow_replayed - replayed == Near{hops * 100e-6, 1e-3});
  }
}

}  // namespace
}  // namespace xhs::test
