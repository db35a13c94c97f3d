// Files as people save them, files that are too much, and outputs that cannot be written.
#include <zlib.h>

#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "ir/support/text.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

std::string replaced(std::string whole, const std::string& part, const std::string& by) {
  for (std::size_t at = 0; (at = whole.find(part, at)) != std::string::npos; at += by.size())
    whole.replace(at, part.size(), by);
  return whole;
}

std::string utf16(const std::string& ascii, bool big_endian) {
  std::string wide;
  for (const char c : ascii) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

/// The ways in which editors and other systems save the same text.
std::vector<std::string> encodings(const std::string& content) {
  return {replaced(content, "\n", "\r\n"),
          replaced(content, "\n", "\r"),
          "\xEF\xBB\xBF" + content,
          "\xFF\xFE" + utf16(content, false),
          "\xFE\xFF" + utf16(content, true),
          content.substr(0, content.size() - 1),
          content + "\n\n"};
}

constexpr const char* kServer =
    "from std.nvidia import dgx_h100\nfrom std.models import llama3_8b\nsystem = dgx_h100\n";

/// Every form of `data` must give the results of the first.
void check_alike(const std::string& workload, const std::string& clean, std::vector<std::string> forms) {
  const Sandbox box;
  const auto result = [&](const std::string& data) {
    box.write("my data", data);
    const Reply reply = box.run(kServer + workload, {"--simulate", "--json"});
    INFO(data << reply.err);
    REQUIRE(reply.status == 0);
    return reply.json()["workloads"].text();
  };
  const std::string expected = result(clean);
  for (const std::string& form : encodings(clean)) forms.push_back(form);
  for (const std::string& form : forms) CHECK(result(form) == expected);
}

std::string code_of(const Reply& reply) { return reply.json()["diagnostics.0.code"].text(); }

}  // namespace

TEST_CASE("a spec means the same however it is saved") {
  const std::string spec = "let size = 1_024\nreport wait = size * 2 us // note\n";
  std::vector<std::string> forms = encodings(spec);
  for (const char* space : {"\t", "\u00a0", "\u202f", "\u3000"}) forms.push_back(replaced(spec, " ", space));
  for (const char* micro : {"\u00b5s", "\u03bcs"}) forms.push_back(replaced(spec, "us", micro));
  for (const char* name : {"größe", "节点", "размер", "आकार"}) forms.push_back(replaced(spec, "size", name));
  const Sandbox box;
  for (const std::string& form : forms) {
    box.write("my parts (2) ü.xhs", form.starts_with("let size") ? "" : "let unused = 1");
    const Reply reply = xhsc({box.write("my design.xhs", form), "--json"});
    INFO(form << reply.err);
    REQUIRE(reply.status == 0);
    CHECK(reply.json()["reports.wait"].number() == Near{2048e-6});
  }
  CHECK(box.run("import \"my parts (2) ü.xhs\"\nreport a = unused", {"--json"}).json()["reports.a"].number() == 1);
  CHECK(contains(box.run("let a = \u201ctext\u201d").err, "straight double quotes"));
  CHECK(contains(box.run("// gr\xF6\xDF\n").err, "save it as UTF-8"));
}

TEST_CASE("UTF-16 without its byte order mark is named as the cause") {
  const Sandbox box;
  box.write("data", utf16("timestamp,input_tokens,output_tokens\n0,100,10\n", false));
  for (const std::string& spec :
       {utf16("let a = 1\n", false), utf16("let a = 1\n", true),
        kServer + std::string(R"(workload w: serving { model = llama3_8b; requests = "data" })"),
        kServer + std::string(R"(workload w: tasks { file = "data" })")}) {
    const Reply reply = box.run(spec, {"--simulate"});
    CHECK(reply.status == 1);
    CHECK(contains(reply.err, "UTF-16 without a byte order mark"));
  }
}

TEST_CASE("a table of requests means the same however it is saved") {
  const std::string clean = "timestamp,input_tokens,output_tokens\n0,100,10\n0.5,200,20\n61,300,30\n";
  const auto dated = [](const char* a, const char* b, const char* c) {
    return text("timestamp;input_tokens;output_tokens\n{};100;10\n{};200;20\n{};300;30\n", a, b, c);
  };
  check_alike(R"(workload w: serving { model = llama3_8b; requests = "my data"; plan { tp = 1; replicas = 1 } })",
              clean,
              {replaced(replaced(clean, ",", ";"), ".", ","), replaced(clean, ",", "\t"),
               "Requests, by day\n\n" + replaced(clean, "20\n", "20\n,,\n\n"),
               "\"Output Tokens\", TIMESTAMP ,Input_Tokens\n\"10\",0,100\n20,\"0.5\",200\n30,61,300\n",
               dated("2024-03-25 13:00:00", "2024-03-25T13:00:00.5Z", "2024-03-25 14:01:01+01:00"),
               dated("25.03.2024 13:00:00", "25.03.2024 13:00:00,5", "25.03.2024 13:01:01"),
               dated("3/25/2024 1:00:00 PM", "3/25/2024 1:00:00.5 PM", "25 Mar 2024 13:01:01")});
}

TEST_CASE("a matrix and a workflow mean the same however they are saved") {
  const std::string matrix = "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 1 1.5\n2 1 2.5\n3 2 1\n";
  check_alike(R"(workload w: sparse_lu { matrix = "my data" })", matrix,
              {replaced(matrix, " ", "\t"), replaced(matrix, ".", ","),
               replaced(matrix, "real general\n", "REAL General\n% title\n\n")});
  const std::string workflow = R"({"schemaVersion": "1.4", "workflow": {"tasks": [
{"name": "a[", "runtimeInSeconds": 2, "parents": []}, {"name": "b", "runtimeInSeconds": 3, "parents": ["a["]}]}}
)";
  check_alike(R"(workload w: tasks { file = "my data" })", workflow, {"// \"[[\n/* { */" + workflow});
}

TEST_CASE("an input past a limit is refused") {
  const Sandbox box;
  const std::string workflow = kServer + std::string(R"(workload w: tasks { file = "data" })");
  box.write("data", "/* \" */" + std::string(200, '['));
  CHECK(code_of(box.run(workflow, {"--simulate", "--json"})) == "limit");

  std::filesystem::resize_file(box.path("data"), 3'000'000'000);
  CHECK(contains(box.run(workflow, {"--simulate"}).err, "design.xhs:4:21: error[limit]"));
  std::filesystem::resize_file(box.write("huge.xhs", ""), 1'000'000'000);
  CHECK(code_of(xhsc({box.path("huge.xhs"), "--json"})) == "limit");

  const std::string zeros(1'000'000, '\0');
  gzFile packed = gzopen(box.path("data").c_str(), "wb");
  gzwrite(packed, zeros.data(), zeros.size());
  gzclose(packed);
  const std::string member = box.read("data");
  std::string bomb;
  for (int i = 0; i < 3000; ++i) bomb += member;
  box.write("data", bomb);
  CHECK(contains(box.run(workflow, {"--simulate"}).err, "would inflate to more than"));
}

TEST_CASE("definitions that each name the one before twice take no exponential time") {
  const Sandbox box;
  std::string sums =
      kServer + std::string("workload w: kernel { op = stream(bytes = 1 GB) }\nlet a0 = w.time\nminimize a60\n");
  std::string lists = "param p = 1 in 1..2\nlet a0 = [p]\nparam q = 1 in a60\n";
  std::string parts = "nic a0 {}\nsystem = a38\n";
  box.write("0.xhs", "");
  for (int i = 1; i <= 60; ++i) {
    for (std::string* spec : {&sums, &lists}) *spec += text("let a{0} = a{1} + a{1}\n", i, i - 1);
    if (i <= 38) parts += text("cluster a{0} {{ part x = a{1}; part y = a{1} }}\n", i, i - 1);
    box.write(text("{}.xhs", i), text("import \"{0}.xhs\"\nimport \"{0}.xhs\"\n", i - 1));
  }
  CHECK(box.run(sums).status == 0);
  CHECK(code_of(box.run(lists, {"--json"})) == "limit");
  CHECK(code_of(box.run(parts, {"--json"})) == "limit");
  CHECK(box.run("import \"60.xhs\"\nreport a = max(1, 2)").status == 0);
}

TEST_CASE("an output that cannot be written leaves nothing half done") {
  const Sandbox box;
  box.write("design.xhs", kServer + std::string("workload w: collective { op = all_reduce; size = 1 GB }"));
  const auto fails = [&](const std::string& line, const std::string& words) {
    const Reply reply = shell(text("cd '{}' && set -o pipefail && {}", box.path(""), line));
    INFO(line << '\n' << reply.err);
    CHECK(reply.status == 2);
    CHECK(contains(reply.err, words));
  };
  fails("xhsc design.xhs > /dev/full", "cannot write to standard output");
  fails("exec 3> >(:) && wait $! && xhsc design.xhs >&3", "cannot write to standard output");
  fails("xhsc design.xhs --csv /dev/full", "No space left on device");
  fails("xhsc design.xhs --csv none/a.csv", "there is no folder");
  fails("xhsc design.xhs --csv .", "Is a directory");
  box.write("old.html", "kept");
  fails("ulimit -f 100 && xhsc design.xhs --report old.html", "File too large");
  CHECK(box.read("old.html") == "kept");
  std::filesystem::create_directory(box.path("t.5.et"));
  fails("xhsc design.xhs --emit chakra -o t", "cannot write `t.5.et`");
  CHECK(std::distance(std::filesystem::directory_iterator(box.path("")), {}) == 3);
}

}  // namespace xhs::test
