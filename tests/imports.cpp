// Importing clusters, and exporting them as InfraGraph, for Slurm and as lists of cables.
#include <catch2/generators/catch_generators.hpp>
#include <set>

#include "ir/support/units.h"
#include "passes/hardware/bill.h"
#include "tests/support/bound.h"
#include "tools/importer/library.h"

namespace xhs::test {
namespace {

constexpr const char* kAllReduces = R"(
workload large: collective { op = all_reduce; size = 1 GB }
workload small: collective { op = all_reduce; size = 1 kB }
)";

Reply try_import(const std::string& content, std::vector<std::string> flags = {}) {
  const Sandbox box;
  flags.insert(flags.begin(), {"--import", box.write("input", content)});
  return xhsc(flags);
}

std::string imported(const std::string& content, const std::vector<std::string>& flags = {}) {
  const Reply reply = try_import(content, flags);
  INFO(reply.err);
  REQUIRE(reply.status == 0);
  CHECK(!contains(reply.err, "needs an edit"));
  return reply.out;
}

std::string exported(const std::string& spec, const std::string& format) {
  const Reply reply = Sandbox().run(spec, {"--emit", format});
  INFO(spec << reply.err);
  REQUIRE(reply.status == 0);
  return reply.out;
}

std::string replaced(std::string content, const std::string& from, const std::string& to) {
  REQUIRE(contains(content, from));
  for (std::size_t at = 0; (at = content.find(from, at)) != std::string::npos; at += to.size())
    content.replace(at, from.size(), to);
  return content;
}

std::vector<double> bisections(const Json& system) {
  std::vector<double> all;
  for (const Json& fabric : system["fabrics"].items()) all.push_back(fabric["bisection_bandwidth"].number());
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

void check_same_machine(const std::string& spec, const std::string& again, double tolerance = 1e-9) {
  INFO(spec << '\n' << again);
  const Json before = results(spec + kAllReduces);
  const Json after = results(again + kAllReduces);
  for (const std::string total : {"accelerator_count", "cpu_count", "node_count", "switch_count", "memory_capacity"})
    CHECK(after["system"][total].text() == before["system"][total].text());
  CHECK(bisections(after["system"]) == bisections(before["system"]));
  for (const std::string time : {"workloads.large.time", "workloads.small.time"})
    CHECK(after[time].number() == Near{before[time].number(), tolerance});
}

void check_round_trip(const std::string& spec) {
  const std::string again = imported(exported(spec, "infragraph"));
  check_same_machine(spec, again);
  CHECK(!contains(again, "ASSUMED"));
  CHECK(std::ranges::count(again, '\n') < 100);
}

TEST_CASE("imports: each family of the library comes back from InfraGraph") {
  constexpr Count kMostAccelerators = 600;
  const driver::Disk disk;
  tools::importer::Library library(disk);
  Count families = 0;
  for (const std::string_view module : disk.library_modules()) {
    // The last container of each kind that is legal without arguments and not too large stands for its module.
    const frontend::Compilation listing = frontend::compile("list", text("import {} as listed", module), disk);
    std::map<Kind, std::string> specs;
    for (const Global& global : listing.space->globals) {
      if (global.at.file == nullptr || global.at.file->path() != module) continue;
      for (const Kind kind : {Kind::Node, Kind::Rack, Kind::Pod, Kind::Cluster}) {
        const Part* part = library.part(global.name, kind);
        const Count size = part == nullptr ? 0 : passes::Totals().census(*part).accelerators;
        const std::string spec = text("from {0} import {1}\nsystem = {1}\n", module, global.name);
        if (size > 1 && size <= kMostAccelerators && !library.first_fault(spec)) specs[kind] = spec;
      }
    }
    for (const auto& [kind, spec] : specs) check_round_trip(spec);
    families += specs.empty() ? 0 : 1;
  }
  CHECK(families >= 10);
}

/// The library's families that need arguments or are large by default, and each topology on parts of a user's own.
std::vector<std::string> machines() {
  std::vector<std::string> specs = {
      "from std.nvidia import superpod\nsystem = superpod(nodes = 42, oversubscription = 2)",
      "from std.cineca import leonardo\nsystem = leonardo(200)",
      "from std.deepseek import fire_flyer_2\nsystem = fire_flyer_2(8)",
      "from std.aws import trn3_pod\nsystem = trn3_pod(2)",
      "from std.google import tpu_pod\nsystem = tpu_pod(shape = [4, 4, 8])",
      R"(from std.nvidia import superpod
         from std.storage import with_storage
         system = with_storage(superpod(nodes = 8), 2))",
      "from std.hpe import cray_ex\nsystem = cray_ex(nodes = 160)",
      R"(from std.ethernet import ethernet_pod
         from std.nvidia import hgx, connectx7_ethernet
         system = ethernet_pod(hgx(nic = connectx7_ethernet), 20))",
      R"(from std.sketch import two_tier
         from std.nvidia import b200
         system = two_tier(b200, 20, 8, 50 GB/s, scale_out_latency = 2 us))"};
  for (const char* topology : {"fat_tree(hub)", "fat_tree(hub, oversubscription = 3, planes = 2, routing = ecmp)",
                               "rail_only(hub)", "dragonfly(wide)", "dragonfly(wide, spines = 4, routing = minimal)",
                               "hyperx(wide)", "torus([6, 4], wires, false)", "ring(wires)"}) {
    specs.push_back(text(R"(
      protocol lane {{ bandwidth = 40 GB/s; latency = 90 ns; efficiency = 0.9 }}
      let wires = [cable_of(2 m), cable_of(5 m), cable_of(100 m)]
      cable cable_of(longest: Length) {{ protocols = [lane]; reach = longest; cost = longest * 10 USD/m; power = 1 W }}
      accelerator chip {{ flops = {{bf16: 100 TFLOP/s}}; memory = hbm(capacity = 16 GB, bandwidth = 1 TB/s); port net[4] = lane; port side = lane }}
      switch hub {{ port net[8] = lane; latency = 300 ns; cables = wires; height = 4 U }}
      switch wide: hub {{ port net[24] = lane }}
      node pair {{ part chips[2] = chip; link chips[0].side -- chips[1].side with {{ bandwidth = 30 GB/s }} }}
      rack frame {{ part nodes[2] = pair }}
      cluster hall {{ part racks[6] = frame; racks_per_row = 2; fabric net = {} over racks.nodes.chips.net }}
      system = hall)",
                         topology));
  }
  return specs;
}

TEST_CASE("imports: each topology comes back from InfraGraph") {
  for (const std::string& spec : machines()) check_round_trip(spec);
}

constexpr const char* kPod =
    "from std.nvidia import superpod\nsystem = superpod(nodes = 64, oversubscription = 2, per_rack = 2)\n";

TEST_CASE("imports: the edges of an InfraGraph decide, and not its annotations") {
  const std::string graph = exported(kPod, "infragraph");
  const auto bisection = [](const std::string& spec) {
    return results(spec, {})["system.fabrics.scale_out.bisection_bandwidth"].number();
  };
  const double full = 64 * 8 * 50e9 / 2;
  const Json bare = results(imported(graph.substr(0, graph.find("annotations:"))), {})["system"];
  CHECK(bare["accelerator_count"].number() == 512);
  CHECK(bare["switch_count"].number() == 16 + 4);
  CHECK(bisection(imported(replaced(graph, "oversubscription, value: \"2\"", "oversubscription, value: \"1\""))) ==
        full / 2);
  const std::string slower = replaced(replaced(graph, "second: 50}", "second: 25}"), "second: 200}", "second: 100}");
  CHECK(bisection(imported(slower)) == full / 4);

  const Reply unplugged = try_import(replaced(graph, "racks[0:16]", "racks[1:16]"));
  CHECK(contains(unplugged.err, "the edges of `scale_out` do not form the `fat_tree`"));
}

constexpr const char* kClos = R"(name: site
devices:
- name: host
  components:
  - {name: xpu, description: Nvidia A100 GPU, count: 2, choice: xpu}
  - {name: card, count: 2, choice: device}
  links:
  - name: pcie
    physical: {bandwidth: {choice: gigatransfers_per_second, gigatransfers_per_second: 16}}
  edges:
  - {scheme: one2one, link: pcie, ep1: {component: xpu}, ep2: {component: card.chip}}
- name: card
  components: &inside
  - {name: chip, count: 1, choice: cpu}
  - {name: port, count: 8, choice: port}
  links: [{name: ic}]
  edges: &through [{scheme: many2many, link: ic, ep1: {component: chip}, ep2: {component: port}}]
- {name: box, components: *inside, links: [{name: ic}], edges: *through}
links:
- name: eth
  physical:
    bandwidth: {gigabits_per_second: 200}
    latency: {us: 0.5}
instances:
- {name: host, device: host, count: 6}
- {name: leaf, device: box, count: 3}
- {name: spine, device: box, count: 1}
edges:
- {scheme: one2one, link: eth, ep1: {instance: host, component: "card.port[0]"}, ep2: {instance: leaf, component: "port[0:4]"}}
- {scheme: one2one, link: eth, ep1: {instance: leaf, component: "port[4:6]"}, ep2: {instance: spine, component: port}}
)";

TEST_CASE("imports: an InfraGraph without annotations becomes templates, a fabric and marked params") {
  const std::string spec = imported(kClos);
  const Json answer = results(spec, {});
  CHECK(answer["system.accelerator_count"].number() == 12);
  CHECK(answer["system.switch_count"].number() == 4);
  CHECK(answer["system.fabrics.scale_out.bisection_bandwidth"].number() == 3 * 2 * 25e9 / 2);
  CHECK(answer["params.gpu"].text() == "a100_80gb");
  CHECK(answer["params.pcie_bandwidth"].number() == 16e9 * 16 / 8);
  CHECK(contains(spec, "/// ASSUMED: the bandwidth of one edge of `pcie`"));
  CHECK(contains(spec, "latency = 500 ns"));
  const std::string named = imported(kClos, {"--device", "b200"});
  CHECK(contains(named, "param gpu = b200"));
  CHECK(!contains(named, "ASSUMED: the accelerator"));

  // With more links up than down it is no `fat_tree`, and its links are listed in a loop.
  const std::string listed = imported(replaced(
      replaced(kClos, "count: 1}\nedges", "count: 5}\nedges"),
      R"(one2one, link: eth, ep1: {instance: leaf, component: "port[4:6]"}, ep2: {instance: spine, component: port})",
      R"(many2many, link: eth, ep1: {instance: leaf, component: "port[4]"}, ep2: {instance: spine, component: "port[0]"})"));
  CHECK(contains(listed, "for i in 0..<3 { link leaf[i].eth_ports[4..<9] -- spine.eth_ports[i] }"));
  CHECK(results(listed + kAllReduces)["system.switch_count"].number() == 8);
}

TEST_CASE("imports: InfraGraph's earlier connections are read, and its counts follow from them") {
  const std::string spec = imported(R"(infrastructure:
  devices:
    - name: "2 step\nsystem"
      components: [{name: for, type: xpu}, {name: power, type: custom}]
      links: [{name: fast, bandwidth: {choice: giga_bytes_per_second, giga_bytes_per_second: 128}}]
      connections: [for.0.fast.power.0, for.1.fast.power.0, for.2.fast.power.0, for.3.fast.power.0]
)");
  CHECK(results(spec, {})["system.fabrics.scale_up.bisection_bandwidth"].number() == 2 * 128e9);
}

constexpr const char* kTree = R"(# two leaves
SwitchName=a Nodes=rack[1-2]-n[08-11] LinkSpeed=400
switchname = b  nodes="x[1,3-5],login,\
y[9-11]"   # a comment
SwitchName=top Switches=a,b
)";

TEST_CASE("imports: a topology.conf gives the nodes and their leaves") {
  const std::string tree = replaced(kTree, ",\\\ny[9-11]", ",y[9-11]");
  const std::string spec = imported(tree);
  const Json answer = results(spec, {});
  CHECK(answer["system.node_count"].number() == 16);
  CHECK(answer["params.nodes_per_leaf"].number() == 8);
  CHECK(answer["system.fabrics.scale_out.switches_by_tier.0"].number() == 2 * 8);
  CHECK(contains(spec, "/// ASSUMED: the nodes.\nparam server = "));
  CHECK(imported(kTree) == spec);
  CHECK(imported("\xEF\xBB\xBF" + replaced(replaced(tree, "\n", "\r\n"), " Nodes", "\t\u00A0Nodes")) == spec);
  CHECK(results(imported(tree, {"--device", "mi300x"}), {})["system.accelerator_count"].number() == 16 * 8);
  CHECK(contains(try_import(replaced(tree, "[08-11]", "[08-10]")).err, "2 leaves have 6 to 8 nodes"));
  CHECK(contains(try_import(replaced(tree, "Switches=a,b", "Switches=a")).err, "no switch joins the file's 2 trees"));
  CHECK(contains(imported("SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[1-4]\n"), "let rails = 2"));
}

TEST_CASE("imports: pods and racks come back from a topology.conf") {
  CHECK(exported(kPod, "slurm")
            .ends_with("SwitchName=leaf1 Nodes=node[01-32]\nSwitchName=leaf2 Nodes=node[33-64]\n"
                       "SwitchName=spine1 Switches=leaf[1-2]\n"));
  check_same_machine(kPod, replaced(imported(exported(kPod, "slurm"), {"--device", "dgx_h100"}),
                                    "oversubscription = 1.0", "oversubscription = 2"));
  const std::string racks = "from std.nvidia import nvl_pod\nsystem = nvl_pod(racks = 2)\n";
  const std::string blocks = exported(racks, "slurm");
  CHECK(blocks.ends_with("BlockName=block1 Nodes=node[01-18]\nBlockName=block2 Nodes=node[19-36]\nBlockSizes=18\n"));
  // Its spines are not wired in full, as a pod's are, which the file cannot say.
  const Json before = results(racks + kAllReduces);
  const Json after = results(imported(blocks) + kAllReduces);
  CHECK(after["system.accelerator_count"].number() == 144);
  CHECK(bisections(after["system"]) == bisections(before["system"]));
  CHECK(after["workloads.large.time"].number() == Near{before["workloads.large.time"].number(), 1e-3});
}

/// Each GPU shares a bridge with one NIC, and half of them are on each socket.
std::string matrix(int gpus, const std::function<std::string(int, int)>& between_gpus) {
  const auto name = [&](int device) { return device < gpus ? text("GPU{}", device) : text("NIC{}", device - gpus); };
  const auto socket = [&](int device) { return 2 * (device % gpus) / gpus; };
  std::string out = "$ nvidia-smi topo -m\n\t\x1b[4m";
  for (int device = 0; device < 2 * gpus; ++device) out += name(device) + '\t';
  out += "CPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n";
  for (int a = 0; a < 2 * gpus; ++a) {
    out += name(a);
    for (int b = 0; b < 2 * gpus; ++b) {
      const std::string own = a < gpus && b < gpus ? between_gpus(std::min(a, b), std::max(a, b)) : "";
      out += '\t' + (a == b                   ? " X "
                     : !own.empty()           ? own
                     : a % gpus == b % gpus   ? "PXB"
                     : socket(a) == socket(b) ? "NODE"
                                              : "SYS");
    }
    out += a < gpus ? text("\t{0}0-{0}9\t{0}\t\tN/A\n", socket(a) + 1) : "\n";
  }
  return out + "\nLegend:\n\n  X    = Self\n  NV#  = a bonded set of # NVLinks\n\nNIC Legend:\n\n  NIC0: mlx5_0\n";
}

TEST_CASE("imports: the matrix of nvidia-smi gives a server") {
  const std::string switched = matrix(8, [](int, int) { return "NV18"; });
  const std::string spec = imported(switched);
  const Json server = results(spec + kAllReduces);
  const Json dgx = results(text("from std.nvidia import dgx_h100\nsystem = dgx_h100{}", kAllReduces));
  CHECK(server["params.gpu"].text() == "h100_sxm");
  CHECK(server["system.cpu_count"].number() == 2);
  CHECK(bisections(server["system"]) == std::vector{4 * 18 * 25e9});
  CHECK(server["workloads.large.time"].number() == Near{dgx["workloads.large.time"].number()});
  CHECK(contains(spec, "link nics.host -- bridges.down[1]"));
  CHECK(imported(replaced(replaced(switched, "\t", "    "), "\x1b", "")) == spec);

  const Json mesh = results(imported(matrix(4, [](int, int) { return "NV4"; }), {"--device", "a100_80gb"}), {});
  CHECK(bisections(mesh["system"]) == std::vector{2 * 2 * 4 * 25e9});
  const std::string pairs = imported(matrix(8, [](int a, int b) { return a / 2 == b / 2 ? "NV12" : ""; }));
  CHECK(contains(pairs, "for i in 0..<4 { link gpus[2 * i].scale_up[0..<12] -- gpus[2 * i + 1].scale_up[0..<12] }"));
  CHECK(!contains(imported(matrix(2, [](int, int) { return ""; })), "scale_up"));
  CHECK(contains(try_import(switched, {"--device", "l40s"}).err, "`l40s` has 0"));
}

TEST_CASE("imports: a malformed file is named by its line") {
  const std::string gpus = matrix(2, [](int, int) { return "NV12"; });
  const auto [content, line, cause] = GENERATE_COPY(table<std::string, int, std::string>({
      {"", 1, "not InfraGraph"},
      {"just some words\n", 1, "not InfraGraph"},
      {replaced(kClos, "name: site", "name: é€ [") + "x: ]: [\n", 31, "not YAML"},
      {replaced(replaced(kClos, "name: site", "name: é€"), "count: 6", "cuont: 6"), 25, "did you mean `count`"},
      {replaced(kClos, "count: 6", "count: 6.5"), 25, "whole number"},
      {replaced(kClos, "second: 200", "second: 200G"), 22, "expected a number"},
      {replaced(kClos, "{gigabits_per_second: 200}", "{terabits: 2}"), 22, "a bandwidth needs"},
      {replaced(kClos, "device: box, count: 3", "device: bax, count: 3"), 26, "no device `bax`"},
      {replaced(kClos, "port[4:6]", "port[4:9]"), 30, "has a count of 8"},
      {replaced(kClos, "card.chip", "card"), 11, "not at a component"},
      {replaced(kClos, "{name: card, count: 2", "{name: host, count: 2"), 6, "holds itself"},
      {replaced(kClos, "instances:", "links: []\ninstances:"), 24, "`links` is here twice"},
      {std::string(200, '['), 1, "nested"},
      {replaced(kTree, "[08-11]", "[11-08]"), 2, "rising range"},
      {replaced(kTree, "[08-11]", "[08-11"), 2, "lacks a `]`"},
      {replaced(kTree, "[08-11]", "[0-99999999]"), 2, "at most 1,000,000 nodes"},
      {replaced(kTree, "a,b", "a, b"), 5, "no spaces"},
      {replaced(kTree, "a,b", "a,c"), 5, "no line declares the switch `c`"},
      {replaced(kTree, "a,b", "a,top"), 5, "beneath itself"},
      {replaced(kTree, "Switches", "Swiches"), 5, "did you mean `Switches`"},
      {replaced(kTree, "=top", "=a"), 5, "declared twice"},
      {"BlockName=a Nodes=n[1-4]\nBlockName=b Nodes=n[4-8]\n", 2, "in the block `a` already"},
      {replaced(gpus, "GPU1\tNV12", "GPU1\tNV4"), 4, "for the same pair"},
      {replaced(gpus, "GPU0\t X \tNV12", "GPU0\t X \tOK"), 3, "`OK` is not"},
      {gpus.substr(0, gpus.find("NIC1\tSYS")), 5, "ends before the row of `NIC1`"},
      {gpus + gpus, 17, "a second matrix"},
  }));
  const Reply reply = try_import(content);
  INFO(content << reply.err);
  CHECK(reply.status == 1);
  CHECK(reply.out.empty());
  CHECK(contains(reply.err, text("input:{}:", line)));
  CHECK(contains(reply.err, cause));
}

TEST_CASE("imports: a wrong call changes nothing") {
  const Sandbox box;
  const std::string tree = box.write("topology.conf", kTree);
  CHECK(xhsc({"--import", tree, "-o", box.path("site.xhs")}).status == 0);
  CHECK(xhsc({box.path("site.xhs"), "--format", "--check"}).status == 0);
  box.write("site.xhs", "// edited");
  CHECK(xhsc({"--import", tree, "-o", box.path("site.xhs")}).status == 2);
  CHECK(box.read("site.xhs") == "// edited");
  CHECK(xhsc({"--import", box.path("absent")}).status == 2);
  CHECK(xhsc({"--import", tree, "--simulate"}).status == 2);
  CHECK(contains(xhsc({"--import", tree, "--device", "h100_sx"}).err, "did you mean `h100_sxm`"));
}

TEST_CASE("exports: a list of cables has each port once, and the cables of the bill") {
  for (const std::string& spec : machines()) {
    INFO(spec);
    Bound bound(spec);
    std::map<std::string, double> bought;
    for (const passes::BillLine& line : passes::bill_of(bound.design.built_system())) {
      if (line.kind != "cable" || line.role == "link") continue;
      const auto& cable = static_cast<const Cable&>(*line.item);
      // The user's cables differ only in their reach, so that is what tells them apart.
      bought[cable.name == "cable_of" ? show_exactly(cable.reach->value) : cable.name] += line.count;
    }
    std::set<std::string> ports;
    std::map<std::string, double> listed;
    const std::vector<std::string> rows = split(exported(spec, "cables"), '\n');
    CHECK(rows.at(0) == "from_rack,from_device,from_port,to_rack,to_device,to_port,length,cable,protocol,fabric");
    Count repeated = 0;
    for (const std::string& row : std::span(rows).subspan(1)) {
      const std::vector<std::string> cells = split(row, ',');
      if (cells.size() < 8) continue;
      for (const int end : {0, 3})
        repeated += ports.insert(join({cells[end], cells[end + 1], cells[end + 2]})).second ? 0 : 1;
      const double length = std::stod(cells[6]);
      const bool further_branch = contains(cells[5], "/") && !cells[5].ends_with("/0");
      if (!further_branch) ++listed[cells[7] != "cable_of" ? cells[7] : length <= 2 ? "2" : length <= 5 ? "5" : "100"];
    }
    CHECK(repeated == 0);
    CHECK(listed == bought);
  }
}

TEST_CASE("exports: a cable's length follows from the floor") {
  // Four racks stand in a row, 2 m apart, and the switch in their middle. A cable goes 3 m by way of the tray.
  const std::string list = exported(R"(
    from std.nvidia import l40s_server, qm9700
    rack one { part server = l40s_server }
    cluster row { part racks[4] = one; rack_pitch = 2 m; racks_per_row = 4; fabric net = fat_tree(qm9700) over racks.server.nics[0].net }
    system = row)",
                                    "cables");
  CHECK(split(list, '\n').at(1) ==
        "racks[0],server[0].nics[0],net[0],net.rack[0],net.switch[0],net[0],6,multimode,ib_ndr,net");
  CHECK(split(list, '\n').at(2) ==
        "racks[1],server[0].nics[0],net[0],net.rack[0],net.switch[0],net[1],5,active_copper,ib_ndr,net");
}

TEST_CASE("exports: the bill of materials is fit to read, and headers show units when asked") {
  const std::string spec =
      "from std.nvidia import superpod, dgx_h100\nsystem = superpod(dgx_h100 with { cost = 300_000 USD }, nodes = 6)\n";
  const Sandbox box;
  const std::string bill = box.run(spec, {"--emit", "bom"}).out;
  CHECK(bill.starts_with("kind,part,role,count,unit_cost,cost,unit_power,power,note,source\n"));
  CHECK(contains(bill, "nic,connectx7,nics,48,,,25.9,1243.2,cost included,"));
  CHECK(contains(bill, "rack,server_rack of 4 x dgx_h100,racks,1,"));
  CHECK(contains(bill, "\"multimode, 400 Gb/s, to 50 m\""));
  CHECK(!contains(bill, ",0,"));
  CHECK(!contains(bill, "pcie_slot"));
  CHECK(box.run(spec, {"--emit", "bom", "--units"})
            .out.starts_with("kind,part,role,count,unit_cost (USD),cost (USD),unit_power (W),power (W),"));
  box.run("param n = 2 in 1..2\nreport rate = n * 1 GB/s\nreport price = 1 USD/kWh\nmaximize n * 1 kW",
          {"--csv", box.path("out.csv"), "--units", "--simulate"});
  CHECK(box.read("out.csv").starts_with(
      "n,n * 1 kW (W),rate (B/s),price (USD/J),feasible,provenance\n2,2000,2000000000,"));
  CHECK(box.run(spec, {"--units"}).status == 2);
}

}  // namespace
}  // namespace xhs::test
