// libxhs against the command.
#include <xhs/xhs.h>

#include <array>
#include <catch2/catch_test_macros.hpp>

#include "driver/disk.h"
#include "driver/spec.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

constexpr const char* kPod = R"(
from std.nvidia import dgx_h100, dgx_h200, superpod
param nodes = 2 in [2, 4, 8]
param server = dgx_h100 in [dgx_h100, dgx_h200]
system = superpod(server, nodes)
workload sum: collective { op = all_reduce; size = 1 GB }
minimize sum.time
)";

TEST_CASE("the library prints what the command prints, inside a domain and outside it") {
  const Sandbox box;
  const Spec spec = Spec::from_file(box.write("design.xhs", kPod));
  for (const char* nodes : {"4", "3", "2 + 2", "oops"}) {
    const Result result = spec.with("nodes", nodes).with("server", "dgx_h200").simulate();
    const Reply command = xhsc({box.path("design.xhs"), "--simulate", "--json", "--set", std::string("nodes=") + nodes,
                                "--set", "server=dgx_h200"});
    CHECK(result.output() == command.out);
    CHECK(result.messages() == command.err);
    CHECK(result.status() == command.status);
  }
  CHECK(spec.with("nodes", "4").explore().output() ==
        xhsc({box.path("design.xhs"), "--explore", "--json", "--set", "nodes=4"}).out);
  CHECK(spec.emit("bom").output() == xhsc({box.path("design.xhs"), "--emit", "bom"}).out);
}

TEST_CASE("a key reaches names that hold dots") {
  const Result result = Spec::from_text(kPod).check();
  CHECK(result.number("system.fabrics.racks.servers.scale_up.copies") == 2);
  CHECK(result.text("system.fabrics.racks.servers.scale_up.topology") == "switched");
  CHECK(result.size("system.fabrics.scale_out.switches_by_tier") == 1);
  CHECK(result.number("system.fabrics.scale_out.switches_by_tier.0") == 1);
  for (const char* absent : {"system.fabrics.racks", "system.cost.0", "diagnostics.0", "system.", ""})
    CHECK(!result.has(absent));
}

TEST_CASE("a wrong call of the library is a result that says why") {
  const Spec spec = Spec::from_text(kPod);
  for (const Result& result : {spec.emit("chakra"), spec.explore({.strategy = "luck"}), spec.explore({.budget = 0}),
                               Spec::from_file("/no/such.xhs").check()}) {
    CHECK(result.status() == 2);
    CHECK(result.problems().at(0).code == "usage");
  }
}

TEST_CASE("a program that was built against the first header still runs") {
  const std::string source = kPod;
  const std::array flags = {"--json", "--simulate", "--set=nodes=4"};
  XhsReply* reply = xhs_run("design.xhs", source.data(), source.size(), flags.data(), flags.size());
  XhsValue devices{};
  CHECK(xhs_status(reply) == 0);
  CHECK(xhs_find(reply, "workloads.sum.devices_used", &devices));
  CHECK(devices.number == 32);
  xhs_free(reply);
}

TEST_CASE("a spec is compiled once for the points of its domains, and again when a file changes") {
  const Sandbox box;
  box.write("sizes.xhs", "let sizes = [2, 4]");
  const std::string path = box.write("design.xhs", "import \"sizes.xhs\"\nparam n = 2 in sizes");
  const driver::Disk disk;
  driver::SpecCache cache;
  const driver::SpecPoint first = cache.open(path, disk, {"n=2"});
  const driver::SpecPoint second = cache.open(path, disk, {"n = 4"});
  CHECK(first.spec == second.spec);
  CHECK(second.point.places.at(0) == std::vector<Count>{1});
  CHECK(cache.open(path, disk, {"n=3"}).spec != first.spec);

  box.write("sizes.xhs", "let sizes = [4, 2]");
  const driver::SpecPoint edited = cache.open(path, disk, {"n=4"});
  CHECK(edited.spec != first.spec);
  CHECK(edited.point.places.at(0) == std::vector<Count>{0});
}

}  // namespace
}  // namespace xhs::test
