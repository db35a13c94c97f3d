#include "tests/support/designs.h"

#include <limits>

namespace xhs::test {
namespace {

constexpr const char* kImports = R"(import std.nvidia as nv
import std.amd as amd
import std.aws as aws
import std.cerebras as cerebras
import std.cineca as cineca
import std.deepseek as deepseek
import std.ethernet as ethernet
import std.google as google
import std.hpe as hpe
import std.huawei as huawei
import std.intel as intel
import std.sambanova as sambanova
import std.sketch as sketch
from std.racks import racks_of
protocol lane(rate: Bandwidth = 50 GB/s) { bandwidth = rate; latency = 0.5 us }
switch hub(radix: int) { port net[radix] = lane }
accelerator wired(ports: int): nv.h100_sxm { port net[ports] = lane; port spare = lane(20 GB/s) }
)";

struct Family {
  const char* system;
  int fewest;
  int most;
  const char* devices;
  int per_server;
  bool has_fp64 = true;
  /// The last size that holds the smaller ones. A larger mesh deals the same ports to more neighbours, and a tree that
  /// outgrows its switches puts a second tier between nodes that shared one.
  int last_nested = std::numeric_limits<int>::max();
};

constexpr const char* kServed = "system.racks.servers.gpus";
constexpr Family kFamilies[] = {
    {"nv.superpod(nv.dgx_h100, {})", 1, 5, kServed, 8},
    {"nv.superpod(nv.dgx_a100, {}, oversubscription = 2)", 1, 5, kServed, 8},
    {"nv.superpod(nv.dgx_b200, {})", 1, 4, kServed, 8},
    {"nv.superpod(nv.l40s_server, {})", 1, 4, kServed, 8},
    {"nv.superpod(amd.mi300x_platform, {})", 1, 4, kServed, 8},
    {"ethernet.ethernet_pod(amd.mi355x_platform(ethernet.ethernet_nic), {})", 1, 4, kServed, 8},
    {"nv.nvl({})", 1, 9, "system.servers.gpus", 4},
    {"nv.nvl_pod(nv.nvl(3), {})", 1, 4, kServed, 12},
    {"hpe.cray_ex(hpe.mi250x_node, {})", 1, 6, kServed, 4},
    {"hpe.cray_ex(hpe.mi300a_node, {})", 1, 6, kServed, 4},
    {"cineca.leonardo({})", 1, 6, kServed, 4},
    {"deepseek.fire_flyer_zone({}, 0)", 1, 3, kServed, 8},
    {"intel.gaudi_pod(intel.gaudi3_server, {})", 1, 4, kServed, 8, false},
    {"google.tpu_slice(google.tpu_v5p, [2, 2, {}])", 1, 4, "", 0, false},
    {"aws.trn2_pod({})", 1, 1, "", 0, false},
    {"huawei.cloudmatrix({})", 1, 3, "", 0, false, 3},
    {"cerebras.cs3_cluster({})", 6, 9, "", 0, false},  // the largest random model fits no fewer
    {"sambanova.sn40l_rack({})", 1, 2, "", 0, false, 1},
    {"sketch.two_tier(nv.h100_sxm, 6 * {}, 6, 25 GB/s)", 1, 5, "", 0},
};

/// Returns whether its devices have fp64.
bool choose_family(Dice& dice, RandomDesign& design) {
  const Family& family = kFamilies[dice.between(0, std::size(kFamilies) - 1)];
  design.system = family.system;
  design.size = dice.between(family.fewest, family.most);
  if (design.size < family.last_nested) design.larger_size = design.size + 1;
  design.devices = family.devices;
  design.per_server = family.per_server;
  return family.has_fp64;
}

void choose_fabric(Dice& dice, RandomDesign& design) {
  const std::pair<const char*, int> fabrics[] = {{"switched(hub(64))", 2},
                                                 {"full_mesh()", 7},
                                                 {"ring()", 2},
                                                 {"torus([2, 4])", 4},
                                                 {"fat_tree(hub(8), 2)", 1},
                                                 {"fat_tree(hub(4), routing = ecmp)", 1},
                                                 {"rail_only(hub(8), rails = 2)", 2},
                                                 {"dragonfly(hub(8), group = 2, endpoints = 2)", 1},
                                                 {"hyperx(hub(8), [2, 2])", 1}};
  const auto& [topology, ports] = fabrics[dice.between(0, std::size(fabrics) - 1)];
  design.head += text(R"(pod hall(linked: bool) {{
  part gpus[8] = wired({})
  fabric net = {} over gpus.net
  if linked {{ link gpus[0].spare -- gpus[{}].spare }}
}}
)",
                      ports, topology, dice.between(1, 7));
  design.system = "hall(false)";
  design.with_link = "hall(true)";
  design.devices = "system.gpus";
}

void choose_mixture(Dice& dice, RandomDesign& design) {
  const std::string first = text("racks_of(nv.dgx_h100, {}, 4)", dice.between(1, 2));
  const std::string second =
      text("racks_of({}, {}, 2)",
           dice.among({"nv.dgx_h200", "nv.dgx_b200", "amd.mi300x_platform", "nv.l40s_server(nv.h100_sxm)"}),
           dice.between(1, 2));
  design.head += text(R"(cluster mixed(swapped: bool) {{
  part racks = if swapped then {1} + {0} else {0} + {1}
  fabric net = fat_tree(nv.qm9700) over racks.servers.nics.net
}}
)",
                      first, second);
  design.system = "mixed(false)";
  design.reordered = "mixed(true)";
  design.devices = kServed;
}

void choose_sites(Dice& dice, RandomDesign& design) {
  design.head +=
      text(R"(cluster region(nodes: int, linked: bool) {{
  part sites[2] = nv.superpod(nodes = nodes)
  fabric between = ideal({} Gb/s, latency = {} ms) over sites.racks.servers.gpus
  if linked {{ fabric second = ideal({} Gb/s, latency = {} ms) over sites.racks.servers.gpus }}
}}
)",
           dice.among({10, 200, 4000}), dice.among({0.1, 5.0}), dice.among({1, 400, 8000}), dice.among({0.01, 20.0}));
  design.size = dice.between(1, 2);
  design.larger_size = design.size + 1;
  design.system = "region({}, false)";
  design.with_link = text("region({}, true)", design.size);
  design.devices = "system.sites.racks.servers.gpus";
  design.per_server = 8;
}

std::string random_model(Dice& dice) {
  const int experts = dice.among({0, 0, 8});
  return text(
      "model m {{ layers = {}; hidden = {}; heads = 16; kv_heads = 8; vocab = 8000; experts = {}; top_k = {} }}\n",
      dice.among({4, 6}), dice.among({1024, 4096}), experts, experts / 4);
}

void choose_workload(Dice& dice, RandomDesign& design, bool has_fp64) {
  const int choice = dice.between(0, 15);
  if (choice < 5) {
    design.kind = "training";
    design.head += random_model(dice);
    design.fields =
        text("model = m; sequence = {}; global_batch = {}", dice.among({1024, 4096}), dice.among({16, 24, 64}));
    design.pins = {text("plan {{ tp = {}; pp = {} }}", dice.among({1, 2, 4}), dice.among({1, 2})),
                   text("plan {{ zero = {}; micro_batch = 1 }}", dice.between(0, 3))};
    design.looser = "memory_margin = 0";
  } else if (choice < 9) {
    design.kind = "serving";
    design.head += random_model(dice);
    design.fields = text("model = m; input_tokens = {}; output_tokens = {}; samples = 300; max_tpot = 40 ms",
                         dice.among({128, 2048}), dice.among({16, 128}));
    design.pins = {text("plan {{ tp = {}; pp = {} }}", dice.among({1, 2, 4}), dice.among({1, 2}))};
    design.looser = "max_tpot = 80 ms";
  } else if (choice < 11 && has_fp64) {
    design.kind = "hpcg";
    design.fields = text("grid = [{0}, {0}, {1}]", dice.among({64, 256}), dice.among({128, 512}));
    design.pins = {text("ranks = {}", dice.between(1, 16))};
  } else if (choice == 11 && has_fp64) {
    design.kind = "sparse_lu";
    design.fields = text("grid = [{0}, {0}]; block = 128", dice.between(12, 30));
    design.pins = {"mapper = heft"};
  } else if (choice < 14) {
    design.kind = "tasks";
    design.fields = text(R"(
  task first {{ op = gemm(2048, 2048, 2048) }}
  task middle[i in 0..<{}] {{ op = gemm({}, 4096, 4096) }}
  task last {{ op = gemm(2048, 2048, 2048) }}
  edge first -> middle carries {} MB
  edge middle -> last carries {} MB
)",
                         dice.between(2, 24), dice.among({256, 4096}), dice.among({1, 64}), dice.among({1, 64}));
    design.pins = {"mapper = heft", "mapper = peft"};
  } else if (choice < 15 || dice.between(0, 2) > 0) {
    design.kind = "collective";
    design.fields = text("op = {}; size = {} kB", dice.among({"all_reduce", "all_gather", "all_to_all", "broadcast"}),
                         dice.among({8, 4000, 1'000'000}));
    design.pins = {"algorithm = ring", "algorithm = direct"};
  } else {
    design.kind = "kernel";
    design.fields = text("op = gemm({}, 4096, 4096)", dice.between(1, 8192));
  }
}

}  // namespace

std::string RandomDesign::sized(int count) const {
  const std::size_t hole = system.find("{}");
  return hole == std::string::npos ? system : std::string(system).replace(hole, 2, std::to_string(count));
}

std::string RandomDesign::spec(const std::string& machine, const std::string& more) const {
  return text("{}system = {}\nworkload base(): {} {{ {} }}\nworkload w: base() {{ {} }}\n", head, machine, kind, fields,
              more);
}

RandomDesign random_design(Dice& dice) {
  RandomDesign design{.head = kImports};
  bool has_fp64 = true;
  switch (dice.between(0, 7)) {
    case 0:
    case 1: choose_fabric(dice, design); break;
    case 2: choose_mixture(dice, design); break;
    case 3: choose_sites(dice, design); break;
    default: has_fp64 = choose_family(dice, design);
  }
  choose_workload(dice, design, has_fp64);
  if (!design.devices.empty() && design.reordered.empty() && dice.between(0, 3) == 0) {
    design.fault = text("{} = ({})[{}]", dice.among({"failed", "slow"}), design.devices, dice.between(0, 3));
  }
  return design;
}

}  // namespace xhs::test
