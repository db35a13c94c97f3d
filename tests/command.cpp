// The command line: exit codes, streams, files written, and the examples.
#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "ir/support/codes.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

std::string example(const std::string& name) { return read_file(source_path("examples/" + name)); }

TEST_CASE("every code's example draws it, and --explain shows it") {
  for (const CodeEntry& entry : all_codes()) {
    const std::string name(entry.name);
    INFO(name);
    CHECK(contains(xhsc({"--explain", name}).out, std::string(entry.rule)));
    if (entry.example.empty()) continue;
    std::vector<std::string> flags = {"--json"};
    if (!entry.flag.empty()) flags.emplace_back(entry.flag);
    const Reply reply = Sandbox().run(std::string(entry.example), flags);
    INFO(reply.err);
    const std::vector<Json> diagnostics = reply.json()["diagnostics"].items();
    CHECK(reply.status == (entry.warning ? 0 : 1));
    CHECK(diagnostics.size() == 1);
    if (!diagnostics.empty()) CHECK(diagnostics[0]["code"].text() == name);
  }
}

TEST_CASE("a wrong call exits with 2") {
  const Sandbox box;
  const std::string spec = box.write("a.xhs", "let a = 1");
  for (const std::vector<std::string>& call : std::vector<std::vector<std::string>>{{},
                                                                                    {box.path("absent.xhs")},
                                                                                    {box.path("")},
                                                                                    {spec, "--frobnicate"},
                                                                                    {spec, "--apply"},
                                                                                    {spec, "--jobs", "0"},
                                                                                    {spec, "--emit", "pdf"},
                                                                                    {spec, "--set", "a"},
                                                                                    {spec, "--csv", spec},
                                                                                    {"--explain", "nothing"}}) {
    const Reply reply = xhsc(call);
    INFO(reply.err);
    CHECK(reply.status == 2);
    CHECK(contains(reply.err, "error["));
  }
  CHECK(box.read("a.xhs") == "let a = 1");
  CHECK(xhsc({box.path("absent.xhs"), "--json"}).json()["diagnostics.0.code"].text() == "usage");
  CHECK(xhsc({"--help"}).status == 0);
  CHECK(xhsc({"--version"}).out.starts_with("xhsc "));
}

TEST_CASE("a diagnostic shows its place and line, in colour only where asked") {
  const Sandbox box;
  const std::string spec = box.write("a.xhs", "let a = 1\nlet b = a + nowhere\n");
  const Reply plain = xhsc({spec});
  CHECK(plain.status == 1);
  CHECK(plain.out.empty());
  CHECK(plain.err.starts_with(spec + ":2:13: error[unknown-name]"));
  CHECK(contains(plain.err, "2 | let b = a + nowhere\n      |             ^~~~~~~\n"));
  CHECK(!contains(plain.err, "\033"));
  CHECK(contains(xhsc({spec}, true, true).err, "\033[1;31merror"));
}

TEST_CASE("hostile text is an error, not a crash") {
  std::string chain = "let a = 1";
  for (int i = 0; i < 20'000; ++i) chain += "+1";
  for (const std::string& spec :
       {"let a = " + std::string(50'000, '('), chain, std::string("let a = \"\xff\xfe\""),
        std::string("let a = 1\0 2", 12), std::string("/* open"), std::string("let a = \"open")}) {
    const Reply reply = Sandbox().run(spec);
    CHECK(reply.status == 1);
    for (const char* jargon : {"mismatched", "viable", "extraneous", "<EOF>"}) CHECK(!contains(reply.err, jargon));
  }
}

TEST_CASE("a spec may have a byte order mark and Windows line ends") {
  CHECK(results("\xEF\xBB\xBFlet a = 1 +\r\n 2\r\nreport r = a\r\n", {})["reports.r"].number() == 3);
}

TEST_CASE("scratch.xhs gives the totals of its closing comment") {
  const Json json = results(example("scratch.xhs"), {"--explore"});
  CHECK(json["system.power"].number() == 16 * 2500 + 12 * 300 + 128 * 20);
  CHECK(json["system.cost"].number() == 16 * 48'000 + 12 * 5000 + 128 * 1000);
  CHECK(json["system.fabrics.net.switches_by_tier"].text() == "[8,4]");
  CHECK(json["explore.illegal"].number() == 2);
  CHECK(json["explore.best.params.servers"].number() == 6);
}

TEST_CASE("design.xhs finds a winner that nothing beats") {
  const Json search = results(example("design.xhs"), {"--explore"})["explore"];
  CHECK(search["space"].number() == 72);
  CHECK(search["illegal"].number() + search["simulated"].number() == 72);
  for (const Json& point : search["points"].items()) {
    CHECK(point["system.power"].number() <= 1.2e6);
    CHECK(point["goals.0"].number() >= search["best.goals.0"].number() * (1 - 1e-9));
    for (const Json& member : search["front"].items()) {
      CHECK(!(point["goals.0"].number() < member["goals.0"].number() * (1 - 1e-9) &&
              point["goals.1"].number() <= member["goals.1"].number()));
    }
  }
}

TEST_CASE("every example is legal, and its IR reads back unchanged") {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("examples"))) {
    if (entry.path().extension() != ".xhs") continue;
    INFO(entry.path());
    const Reply checked = xhsc({entry.path(), "--json"});
    REQUIRE(checked.status == 0);
    const std::string printed = xhsc({entry.path(), "--emit", "ir"}).out;
    CHECK(Sandbox().run(printed, {"--emit", "ir"}).out == printed);
    const Json again = results(printed, {})["system"];
    for (const std::string& key : again.keys()) {
      // A name quotes the source of any `with`, which the IR spells its own way.
      if (key != "name") CHECK(again[key].text() == checked.json()["system"][key].text());
    }
  }
}

TEST_CASE("the number of jobs changes nothing") {
  const Sandbox box;
  const auto with = [&](const char* jobs) {
    return box.run(example("design.xhs"), {"--explore", "--set", "nodes=16", "--budget", "4", "--json", "--jobs", jobs})
        .out;
  };
  CHECK(with("1") == with("3"));
}

TEST_CASE("progress goes to a terminal only") {
  const std::string spec = source_path("examples/scratch.xhs");
  CHECK(xhsc({spec, "--explore"}).err.empty());
  CHECK(contains(xhsc({spec, "--explore"}, true).err, "[###"));
}

TEST_CASE("applying the winner changes the defaults and nothing else") {
  const Sandbox box;
  const auto spec = [](const std::string& feed, const std::string& name) {
    return "// keep\r\nparam feed  =  " + feed + " in [1 kW, 2_500 W] /* this */\r\nparam name = " + name +
           " in [\"a\", \"b\"]\r\nmaximize feed\r\nrequire name == \"b\"\r\n";
  };
  CHECK(box.run(spec("1 kW", "\"a\""), {"--explore", "--apply"}).status == 0);
  CHECK(box.read("design.xhs") == spec("2_500 W", "\"b\""));
  const std::string hopeless = "param n = 1 in 1..3\nrequire n > 3\nmaximize n\n";
  CHECK(box.run(hopeless, {"--explore", "--apply"}).status == 1);
  CHECK(box.read("design.xhs") == hopeless);
}

TEST_CASE("the CSV has a row for each simulated design") {
  const Sandbox box;
  box.run("param n = 1 in 1..2\nreport label = \"a,b\"\nmaximize n * 1 kW",
          {"--explore", "--csv", box.path("out.csv")});
  const std::vector<std::string> rows = split(box.read("out.csv"), '\n');
  CHECK(rows.at(0) == "n,n * 1 kW,label,feasible,provenance,chance_best,regret");
  CHECK(rows.at(1).starts_with("1,1000,\"a,b\",true,\"xhsc "));
  CHECK(rows.at(2).starts_with("2,2000,\"a,b\",true,\"xhsc "));
  CHECK(rows.at(1).ends_with(",0,1000"));
  CHECK(rows.at(2).ends_with(",1,0"));
}

TEST_CASE("the bill of materials sums to the totals") {
  const std::string spec = "from std.nvidia import superpod\nsystem = superpod(nodes = 70)";
  const std::vector<std::string> rows = split(Sandbox().run(spec, {"--emit", "bom"}).out, '\n');
  const std::vector<std::string> head = split(rows.at(0), ',');
  for (const std::string total : {"cost", "power"}) {
    const auto column = std::ranges::find(head, total) - head.begin();
    double sum = 0;
    for (std::size_t row = 1; row < rows.size(); ++row) {
      std::string line = rows[row];
      bool quoted = false;
      for (char& c : line) c = (quoted ^= c == '"') && c == ',' ? ' ' : c;
      const std::string cell = split(line, ',').at(column);
      sum += cell.empty() ? 0 : std::stod(cell);
    }
    CHECK(sum == Near{results(spec, {})["system." + total].number()});
  }
}

TEST_CASE("the graph of 131072 GPUs stays small") {
  const Reply reply =
      Sandbox().run("from std.nvidia import superpod\nsystem = superpod(nodes = 16_384)", {"--emit", "dot"});
  CHECK(contains(reply.out, "digraph"));
  CHECK(contains(reply.out, "4,096"));
  CHECK(split(reply.out, '\n').size() < 60);
}

TEST_CASE("a timeline ends when the step does") {
  const Sandbox box;
  const Json json =
      box.run(example("design.xhs"), {"--set", "nodes=16", "--emit", "perfetto", "-o", box.path("t.json"), "--json"})
          .json();
  double end = 0;
  for (const Json& event : Json(box.read("t.json"))["traceEvents"].items()) {
    if (event["ph"].text() == "X") end = std::max(end, event["ts"].number() + event["dur"].number());
  }
  CHECK(end / 1e6 == Near{json["workloads.pretrain.step_time"].number(), 1e-6});
}

}  // namespace
}  // namespace xhs::test
