// Specs as code: the formatter, diffs, diagnostics for other programs, the starter, and text that must stay text.
#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "frontend/syntax/format.h"
#include "frontend/syntax/words.h"
#include "ir/support/text.h"
#include "tests/support/bound.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

std::string formatted(const std::string& spec) {
  Diagnostics faults;
  const SourceFile source("design.xhs", spec);
  const std::optional<std::string> laid_out = syntax::format(source, faults);
  INFO(spec << rendered(faults));
  REQUIRE(laid_out);
  return *laid_out;
}

std::vector<std::string> comments_in(const std::string& spec) {
  const SourceFile source("design.xhs", spec);
  std::vector<std::string> comments;
  for (const syntax::Word& word : syntax::words_of(source)) {
    if (word.sort == syntax::Word::Sort::Comment) comments.emplace_back(word.at.text());
  }
  return comments;
}

std::vector<std::string> own_specs() {
  std::vector<std::string> paths;
  for (const char* folder : {"examples", "stdlib"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path(folder))) {
      if (entry.path().extension() == ".xhs") paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

constexpr const char* kOld = R"(import "parts.xhs"
param count = 2 in 1..8
node box { part gpus[count] = chip; fabric net = ideal(1 TB/s, cost_per_device = 0 USD, power_per_device = 0 W) over gpus; max_power = 1 kW }
system = box
workload w: kernel { op = stream(flops = 1 PFLOP) }
workload flow: tasks { file = "flow.json" }
maximize w.speedup
)";

std::string parts(int rate) {
  return text(
      "accelerator chip {{ flops = {{bf16: {} TFLOP/s}}; memory = hbm(1 TB, 1 TB/s); calibration = none; power = 300 "
      "W; cost = 10 USD }}\n",
      rate);
}

std::string change_in(const Json& list, const std::string& name) {
  for (const Json& change : list.items()) {
    if (change["name"].text() == name) return change["old"].text() + " " + change["new"].text();
  }
  return "";
}

}  // namespace

TEST_CASE("the formatter gives one layout") {
  const std::string tidy = R"(// About.
from std.nvidia import h100_sxm

/// A box.
node box(n: int = 2) {
  part gpus[n] = h100_sxm  // beside
  // alone
  base_power = -(-1 kW) + 5% * 2 kW

  if n > 1 { base_cost = 1 USD } else { base_cost = 2 USD }
}
let few = [x ** 2 for x in 0..<4 step 2 if not x == 1]
workload w: kernel { op = gemm(m = 1, n = 2, k = {bf16: 3}.bf16); slow_speed = 50% }
)";
  CHECK(formatted(tidy) == tidy);
  CHECK(formatted("\n\n// About.\nfrom std.nvidia   import h100_sxm;\n\n\n/// A box.\nnode box( n:int=2, ){part gpus [ "
                  "n ]=h100_sxm// beside\n\t// alone  \n"
                  "base_power=\n- ( - 1kW )+5 %*2 kW;;\n\n\nif n>1{\nbase_cost=1 USD\n}\nelse{base_cost=2 USD;}}\nlet "
                  "few=[\nx**2\nfor x in 0 ..< 4 step 2 if not x==1]\n"
                  "workload w:kernel{\nop=gemm(m=1,n=2,\nk={ bf16 : 3, }.bf16)\nslow_speed=50%\n}") == tidy);
  CHECK(formatted("\xEF\xBB\xBFlet a=1\r\n/* b\r\n c */ let d=2") ==
        "\xEF\xBB\xBFlet a = 1\r\n/* b\r\n c */\r\nlet d = 2\r\n");
}

TEST_CASE("formatting is idempotent, keeps every comment wherever it stands, and never changes the IR") {
  Dice dice(9);
  for (const std::string& path : own_specs()) {
    INFO(path);
    const std::string original = read_file(path);
    if (original.size() > 20'000) continue;
    std::string commented = original;
    const SourceFile source(path, original);
    const std::vector<syntax::Word> words = syntax::words_of(source);
    for (std::size_t i = words.size(); i-- > 0;) {
      const std::string_view word = words[i].at.text();
      const bool continues = word == "=" || word == "," || word == "(" || word == "[" || word == "+";
      if (words[i].sort != syntax::Word::Sort::Comment && dice.between(0, 9) == 0)
        commented.insert(words[i].at.end,
                         continues && dice.among({true, false}) ? text(" // line {}\n", i) : text(" /* {} */ ", i));
    }
    const auto ir = [&](const std::string& spec) {
      const frontend::Compilation compilation = frontend::compile(path, spec, driver::Disk());
      // As a root file, a module of the library may lack the parts that its users bring.
      return compilation.diagnostics.failed() ? compilation.diagnostics.all().front().message
                                              : print(*compilation.space);
    };
    for (const std::string& spec : {original, commented}) {
      const std::string once = formatted(spec);
      CHECK(formatted(once) == once);
      CHECK((once == spec || spec != original || !contains(path, "/examples/")));
      CHECK(comments_in(once) == comments_in(spec));
      CHECK(ir(once) == ir(spec));
    }
  }
}

TEST_CASE("formatting a file keeps its mode, checks without writing, and leaves wrong syntax alone") {
  const Sandbox box;
  const std::string untidy = box.write("a b.xhs", "let a=1\n");
  const std::string broken = box.write("broken.xhs", "let a=(1\n");
  std::filesystem::permissions(untidy, std::filesystem::perms::owner_all);
  const Reply checked = xhsc({"--format", "--check", untidy});
  CHECK((checked.status == 1 && contains(checked.err, "a b.xhs:1:6: error[unformatted]") &&
         box.read("a b.xhs") == "let a=1\n"));
  CHECK(xhsc({"--format", broken, untidy}).status == 1);
  CHECK(box.read("broken.xhs") == "let a=(1\n");
  CHECK(box.read("a b.xhs") == "let a = 1\n");
  CHECK(std::filesystem::status(untidy).permissions() == std::filesystem::perms::owner_all);
  CHECK(xhsc({"--format", "--check", untidy}).status == 0);
}

TEST_CASE("a diff against a revision takes imports and data from that revision") {
  const Sandbox box;
  const auto flow = [&](int seconds) {
    box.write("flow.json", text(R"({{"workflow": {{"tasks": [{{"name": "a", "runtimeInSeconds": {}}}]}}}})", seconds));
  };
  const std::string design = box.write("design.xhs", kOld);
  box.write("parts.xhs", parts(100));
  flow(2);
  REQUIRE(shell(text("cd {} && git init -q && git add . && git -c user.name=test -c user.email=test@example.invalid "
                     "commit -qm old",
                     box.path("")))
              .status == 0);
  CHECK(contains(xhsc({design, "--diff", "HEAD"}).out, "Nothing else has changed"));
  box.write("parts.xhs", parts(400));
  flow(3);
  box.write("design.xhs", std::string(kOld).replace(std::string(kOld).find("count = 2"), 9, "count = 3"));
  const Json all = xhsc({design, "--diff", "HEAD", "--simulate", "--json"}).json();
  CHECK(change_in(all["diff.parts"], "accelerator chip") == "2 3");
  CHECK(change_in(all["diff.totals"], "power") == "600 900");
  CHECK(contains(change_in(all["diff.figures"], "chip.flops"), "400 TFLOP/s"));
  CHECK(change_in(all["diff.workloads"], "w.time") == "10 2.5");
  CHECK(change_in(all["diff.workloads"], "flow.time") == "2 3");
  CHECK(all["workloads.w.speedup"].number() == Near{4});
  CHECK(contains(xhsc({design, "--diff", "HEAD", "--markdown"}).out, "| power | 600 W | 900 W | +50.0% |"));

  box.write("worse.xhs", std::string(kOld).replace(std::string(kOld).find("count = 2"), 9, "count = 4"));
  const Reply worse = xhsc({box.path("worse.xhs"), "--diff", design, "--json"});
  CHECK(worse.status == 1);
  CHECK(worse.json()["diff.legality.introduced.0.code"].text() == "rack-power");
  CHECK(xhsc({design, "--diff", box.path("worse.xhs"), "--json"}).json()["diff.legality.fixed.0.code"].text() ==
        "rack-power");
  for (const std::string& odd :
       {"--output=" + box.path("made"), "HEAD; touch " + box.path("made"), "$(touch " + box.path("made") + ")"})
    CHECK(xhsc({design, "--diff=" + odd}).status == 2);
  CHECK(!std::filesystem::exists(box.path("made")));
}

TEST_CASE("a diff lists protocols and rules, and never calls a changed design unchanged") {
  const Sandbox box;
  const auto spec = [](const char* latency, const char* power, int port, const char* goal) {
    return text(
        "protocol p {{ bandwidth = 1 GB/s; latency = {} }}\nnic n {{ port p[2] = p; power = {} }}\n"
        "node b {{ part n[2] = n; link n[0].p[0] -- n[1].p[{}] }}\nsystem = b\n{} system.power\n",
        latency, power, port, goal);
  };
  const std::string old = box.write("old.xhs", spec("1 us", "500 W", 0, "minimize"));
  const auto diff = [&](const std::string& now) { return box.run(now, {"--diff", old}).out; };
  CHECK(contains(diff(spec("1 us", "500 W", 0, "minimize")), "Nothing else has changed"));
  CHECK(contains(diff(spec("2 us", "500 W", 0, "minimize")), "p.latency"));
  CHECK(contains(diff(spec("1 us", "500 W", 0, "maximize")), "maximize system.power"));
  CHECK(contains(diff(spec("1 us", "500 W", 1, "minimize")), "differs in a way that is not listed"));
  CHECK_FALSE(contains(diff(spec("1 us", "500.01 W", 0, "minimize")), "00000"));
}

TEST_CASE("diagnostics as SARIF and as annotations") {
  const Sandbox box;
  const std::string spec = "let a = 1\nrequire a > 2, \"100%\\n::error::x\"\n";
  const Json result = box.run(spec, {"--diagnostics", "sarif"}).json()["runs.0.results.0"];
  CHECK(result["ruleId"].text() == "requirement");
  CHECK(result["locations.0.physicalLocation.region.startLine"].number() == 2);
  const Reply annotated = box.run(spec, {"--diagnostics", "github"});
  CHECK(annotated.status == 1);
  CHECK(contains(annotated.out,
                 "design.xhs,line=2,col=1,endLine=2,title=requirement::`a > 2` does not hold (100%25%0A::error::x)"));
  CHECK(!contains(annotated.out, "\n::error::x"));
}

TEST_CASE("a result records the version and the SHA-256 of its inputs") {
  const Json provenance = results("", {})["provenance"];
  CHECK(contains(xhsc({"--version"}).out, provenance["version"].text()));
  CHECK(provenance["library"].text().size() == 16);
  CHECK(provenance["inputs.0.sha256"].text() == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
}

TEST_CASE("the starter spec is tidy, can be searched, and replaces no file") {
  const Sandbox box;
  const std::string path = box.path("first.xhs");
  REQUIRE(xhsc({"--init", path}).status == 0);
  CHECK(xhsc({"--format", "--check", path}).status == 0);
  CHECK(xhsc({path, "--explore"}).status == 0);
  box.write("first.xhs", "// mine");
  CHECK(xhsc({"--init", path}).status == 2);
  CHECK(box.read("first.xhs") == "// mine");
}

TEST_CASE("completions and the manual page know the flags") {
  CHECK(shell("source <(xhsc --completions bash); _xhsc xhsc --expl x; echo ${COMPREPLY[*]}; _xhsc xhsc b --emit; echo "
              "${COMPREPLY[*]}")
            .out == "--explore --explain\nbom\n");
  CHECK(contains(xhsc({"--completions", "zsh"}).out, ":value:(sarif github)"));
  CHECK(contains(xhsc({"--completions", "fish"}).out, "complete -c xhsc -l report"));
  CHECK(contains(xhsc({"--man"}).out, R"(\fB\-\-store\fR \fIFILE\fR)"));
}

TEST_CASE("strings from a spec stay text in CSV, Markdown, DOT and HTML") {
  const Sandbox box;
  const std::string spec = R"x(param note = "=cmd|'x'</script><img src=x>[a](b)&lt;" in ["a"]
node box(note: string) { base_cost = 1 USD; source = note }
system = box(note)
)x";
  CHECK(contains(box.run(spec, {"--emit", "bom"}).out, ",'=cmd|"));
  CHECK(contains(box.run(spec, {"--emit", "dot"}).out, "&amp;lt;"));
  CHECK(contains(box.run(spec, {"--markdown", "--diff", box.write("old.xhs", "param note = \"a\"")}).out,
                 R"(=cmd\|'x'&lt;/script&gt;&lt;img src=x&gt;\[a\](b)&amp;lt;)"));
  REQUIRE(box.run(spec, {"--report", box.path("report.html"), "--csv", box.path("rows.csv")}).status == 0);
  CHECK(contains(box.read("rows.csv"), "\n'=cmd|"));
  CHECK(contains(box.read("report.html"), R"(\u003c/script>\u003cimg src=x>)"));
}

}  // namespace xhs::test
