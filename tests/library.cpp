// The standard library against its sources.
#include "driver/spec.h"
#include "ir/space/fields.h"
#include "tests/support/bound.h"

namespace xhs::test {
namespace {

Json system_of(const std::string& module, const std::string& system) {
  return results(text("import std.{0} as {0}\nsystem = {0}.{1}", module, system), {})["system"];
}

TEST_CASE("every declaration of the library compiles, and every part names its source") {
  const driver::Disk disk;
  for (const std::string_view module : disk.library_modules()) {
    Bound bound(driver::import_all(disk, module));
    for (const Global& global : bound.compilation.space->globals) {
      const bool callable =
          std::ranges::all_of(global.parameters, [](const Variable* p) { return p->fallback != nullptr; });
      if (!global.listed || global.sort != Global::Sort::Declaration || !callable) continue;
      INFO(module << '.' << global.name);
      Object& object = *bound.design.evaluator().global(global).object();
      ObjectSet forced;
      CHECK_NOTHROW(force_fields(object, forced));
      CHECK(!global.doc.empty());
      CHECK(read_optional<std::string>(object, "source").has_value());
    }
  }
}

TEST_CASE("the list of the library shows templates with their parameters") {
  const std::string listed = xhsc({"--list", "SuperPOD"}).out;
  CHECK(contains(listed, "cluster superpod(server = dgx_h100, nodes = 32"));
  CHECK(!contains(listed, "llama"));
}

TEST_CASE("superpod has the counts of NVIDIA's B200 table") {
  // docs.nvidia.com/dgx-superpod, the B200 reference architecture
  const std::tuple<int, const char*, const char*> table[] = {{64, "[16,8]", "[512,512]"},
                                                             {128, "[32,16]", "[1024,1024]"},
                                                             {256, "[64,32]", "[2048,2048]"},
                                                             {512, "[128,128,64]", "[4096,4096,4096]"},
                                                             {1024, "[256,256,128]", "[8192,8192,8192]"},
                                                             {2048, "[512,512,256]", "[16384,16384,16384]"}};
  for (const auto& [nodes, switches, cables] : table) {
    const Json fabric = system_of("nvidia", text("superpod(nvidia.dgx_b200, {})", nodes))["fabrics.scale_out"];
    CHECK(fabric["switches_by_tier"].text() == switches);
    CHECK(fabric["cables_by_tier"].text() == cables);
  }
  // The H100 edition gives three scalable units 16 spines, although 12 would have the ports.
  CHECK(system_of("nvidia", "superpod(nodes = 96)")["fabrics.scale_out.switches_by_tier"].text() == "[24,16]");
}

TEST_CASE("published machines have their published sizes") {
  CHECK(system_of("deepseek", "fire_flyer_zone")["fabrics.scale_out.switches_by_tier"].text() == "[40,20]");
  CHECK(system_of("deepseek", "fire_flyer_2")["accelerator_count"].number() == 10'000);
  CHECK(system_of("deepseek", "fire_flyer_2")["switch_count"].number() == 122);
  CHECK(system_of("hpe", "frontier")["accelerator_count"].number() == 4 * 9856);
  CHECK(system_of("cineca", "leonardo")["accelerator_count"].number() == 13'824);
  CHECK(system_of("huawei", "cloudmatrix384")["accelerator_count"].number() == 384);
}

TEST_CASE("servers and racks draw their ratings") {
  for (const auto& [name, rating] : {std::pair{"dgx_a100", 6500.0},
                                     {"dgx_h100", 10'200},
                                     {"dgx_h200", 10'200},
                                     {"dgx_b200", 14'300},
                                     {"dgx_b300", 14'000},
                                     {"nvl72", 120'000}}) {
    INFO(name);
    CHECK(system_of("nvidia", name)["power"].number() == Near{rating, 0.01});
  }
}

struct Family {
  const char* module;
  const char* call;
  std::vector<int> sizes;
};

const std::vector<Family>& families() {
  static const std::vector<int> any = {1, 2, 3, 5, 31, 33, 100, 257, 1000, 4097, 16'384};
  static const std::vector<Family> all = {
      {"nvidia", "superpod(nodes = n)", any},
      {"nvidia", "superpod(m.dgx_a100, n)", any},
      {"nvidia", "superpod(m.dgx_h200, n, oversubscription = 3)", any},
      {"nvidia", "superpod(m.dgx_b200, n)", any},
      {"nvidia", "superpod(m.dgx_b300, n)", any},
      {"nvidia", "superpod(m.l40s_server, n)", any},
      {"nvidia", "superpod(m.dgx_h100(nic = m.connectx7_ethernet), n)", any},
      {"nvidia", "superpod(m.dgx_b300, n, switch = m.q3450)", any},
      {"nvidia", "superpod(amd.mi300x_platform, n)", any},
      {"nvidia", "superpod(amd.mi325x_platform, n)", any},
      {"nvidia", "superpod(amd.mi355x_platform, n)", any},
      {"nvidia", "nvl(n)", {1, 2, 9, 17, 18}},
      {"nvidia", "nvl_pod(racks = n)", {1, 2, 7, 64, 2000}},
      {"nvidia", "nvl_pod(m.nvl36, n)", {1, 2, 7, 64, 2000}},
      {"nvidia", "nvl_pod(m.gb300_nvl72, n)", {1, 2, 7, 64, 2000}},
      {"ethernet", "ethernet_pod(amd.mi300x_platform(m.ethernet_nic), n)", any},
      {"ethernet", "ethernet_pod(amd.mi300x_platform(m.ethernet_nic), n, switch = m.tomahawk6)", any},
      {"ethernet", "ethernet_pod(amd.mi300x_platform(m.ethernet_nic), n, switch = m.bailly)", any},
      {"hpe", "cray_ex(nodes = n)", {1, 2, 5, 127, 129, 1000, 9856, 40'000}},
      {"hpe", "cray_ex(m.mi300a_node, n)", {1, 2, 5, 127, 129, 1000, 11'136, 40'000}},
      {"intel", "gaudi_pod(m.gaudi2_server, n)", any},
      {"intel", "gaudi_pod(m.gaudi3_server, n)", any},
      {"google", "tpu_slice(m.tpu_v4, [2, 2, n])", {1, 2, 3, 4}},
      {"google", "tpu_slice(m.tpu_v4, [n, n, n])", {1, 2, 4, 8, 16}},
      {"google", "tpu_slice(m.tpu_v5p, [16, 20, n])", {1, 4, 28}},
      {"google", "tpu_slice(m.tpu_v6e, [n, n])", {1, 2, 4, 8, 16}},
      {"aws", "trn2_pod(n)", {1, 2, 3, 100, 2000}},
      {"aws", "trn3_pod(n)", {1, 2, 3, 100, 900}},
      {"google", "tpu_pod(m.tpu_v7x, [4, 4, 4 * n])", {1, 2, 64}},
      {"rubin", "vera_rubin_pod(n)", {1, 2, 7, 64, 1000}},
      {"helios", "helios_pod(n)", {1, 2, 7, 64, 1000}},
      {"nvidia", "superpod(oem.dell_xe9680, n)", any},
      {"nvidia", "superpod(oem.dell_xe9680l, n)", any},
      {"nvidia", "superpod(oem.hgx_air_cooled, n)", any},
      {"nvidia", "superpod(oem.hgx_liquid_cooled, n)", any},
      {"huawei", "cloudmatrix(n)", {1, 2, 3, 4, 17, 47, 48}},
      {"cerebras", "cs3_cluster(n)", {1, 2, 5, 64, 2048}},
      {"sambanova", "sn40l_rack(n)", {1, 2}},
      {"deepseek", "fire_flyer_zone(n)", {1, 2, 100, 625}},
      {"deepseek", "fire_flyer_2(n)", {1, 2, 100, 625, 760}},
      {"cineca", "leonardo(n)", {1, 2, 11, 179, 181, 1000, 3456, 20'000}},
  };
  return all;
}

std::string spec_of(const Family& family, const std::vector<int>& sizes) {
  std::string listed;
  for (const int size : sizes) listed += text("{}, ", size);
  return text("import std.{} as m\nimport std.amd as amd\nimport std.oem as oem\nsweep n = {} in [{}]\nsystem = m.{}\n",
              family.module, sizes[0], listed, family.call);
}

TEST_CASE("every family is legal and fully priced across its sizes") {
  for (const Family& family : families()) {
    const Reply reply =
        Sandbox().run(spec_of(family, family.sizes) + "require system.tco > 0 USD", {"--explore", "--json"});
    INFO(family.call << '\n' << reply.err << reply.json()["explore.removed"].text());
    CHECK(reply.err.empty());
    CHECK(reply.json()["explore.simulated"].number() == real(count_of(family.sizes)));
  }
}

TEST_CASE("every family trains a model and runs collectives") {
  for (const Family& family : families()) {
    const Reply reply = Sandbox().run(spec_of(family, {family.sizes[1]}) + R"(
      from std.models import qwen3_0_6b
      workload a: collective { op = all_to_all; size = 1 GB }
      workload r: collective { op = all_reduce; size = 1 GB }
      workload t: training { model = qwen3_0_6b; sequence = 2048; global_batch = 64 }
      require 0 < t.mfu < 1 and a.time > 0 s and r.time > 0 s)",
                                      {"--simulate"});
    INFO(family.call << '\n' << reply.err);
    CHECK(reply.status == 0);
  }
}

TEST_CASE("Llama 3 has its published weights") {
  const Json models = results("from std.models import llama3_8b, llama3_70b, llama3_405b", {})["models"];
  CHECK(models["llama3_8b.parameters"].number() == 8'030'261'248);
  CHECK(models["llama3_70b.parameters"].number() == 70'553'706'496);
  CHECK(models["llama3_405b.parameters"].number() == 405'853'388'800);
}

TEST_CASE("every measured config.json and its library model have the published weights") {
  const std::vector<std::string> rows = split(read_file(data_path("huggingface/index.csv")), '\n');
  for (const std::string& row : std::span(rows).subspan(1)) {
    const std::vector<std::string> cells = split(row, ',');
    std::string name = cells[0];
    for (const auto& [from, to] : {std::pair{"llama-3.1", "llama3"}, {"gemma-", "gemma"}}) {
      if (name.starts_with(from)) name.replace(0, std::string_view(from).size(), to);
    }
    std::ranges::replace_if(name, [](char c) { return c == '-' || c == '.'; }, '_');
    INFO(name);
    const Json models = results(text("from std.models import {}\nmodel read: huggingface({})", name,
                                     quote(data_path("huggingface/" + cells[0] + ".json"))),
                                {})["models"];
    CHECK(models["read.parameters"].number() == Near{std::stod(cells[1]), 0.001});
    CHECK(models[name + ".parameters"].number() == Near{std::stod(cells[1]), 0.001});
  }
}

}  // namespace
}  // namespace xhs::test
