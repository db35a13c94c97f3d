// What earlier releases wrote, in tests/frozen/VERSION, which no change may touch. A figure of a model may be
// corrected, but every call keeps its exit status, every key its type, and every total of a spec that stands alone its
// value.
#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "ir/support/text.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

namespace fs = std::filesystem;

/// Which of these a result has depends on what its model found.
bool is_open(const std::string& key) {
  return key == "critical_path" || key == "critical_path_by_device" || key == "algorithms" || key == "utilisation";
}

void check_shape(const Json& old, const Json& now, const std::string& path) {
  INFO(path);
  if (old.type() == "null") return;
  REQUIRE(now.type() == old.type());
  if (old.type() == "array" && !old.items().empty()) {
    REQUIRE(!now.items().empty());
    check_shape(old.items().front(), now.items().front(), path + ".0");
  }
  for (const std::string& key : old.type() == "object" ? old.keys() : std::vector<std::string>()) {
    if (contains(key, ".")) continue;
    INFO(key);
    REQUIRE(now.has(key));
    if (!is_open(key)) check_shape(old[key], now[key], text("{}.{}", path, key));
  }
}

template <class Check>
void for_each_release(Check check) {
  for (const auto& release : fs::directory_iterator(source_path("tests/frozen"))) {
    const Sandbox box;
    fs::copy(release.path(), box.path(""), fs::copy_options::recursive);
    check(box,
          [&](const std::string& arguments) { return shell(text("cd '{}' && xhsc {}", box.path(""), arguments)); });
  }
}

}  // namespace

TEST_CASE("the calls of earlier releases keep their status and their keys") {
  for_each_release([](const Sandbox& box, const auto& run) {
    for (const std::string& line : split(box.read("calls.tsv"), '\n')) {
      const std::vector<std::string> cells = split(line, '\t');  // status, result or -, arguments
      if (cells.size() != 3) continue;
      const Reply reply = run(cells[2]);
      INFO(line << '\n' << reply.err);
      REQUIRE(reply.status == std::stoi(cells[0]));
      if (cells[1] == "-") continue;
      const Json old(box.read(cells[1]));
      check_shape(old, reply.json(), "");
      if (!cells[2].starts_with("language.xhs")) continue;
      for (const char* key : {"reports", "params", "system.cost", "system.power", "system.accelerator_count"})
        CHECK(reply.json()[key].text() == old[key].text());
    }
  });
}

TEST_CASE("the names of earlier releases are all still there") {
  for_each_release([](const Sandbox& box, const auto& run) {
    const std::string manual =
        run("--help").out + shell("xhs_reference kinds; xhs_reference diagnostics; xhs_reference library").out;
    // A line `## SECTION` is followed by names that its section must have.
    std::string section = manual;
    for (const std::string& name : split(box.read("names.txt"), '\n')) {
      INFO(name);
      const std::size_t begin = manual.find('\n' + name + '\n');
      if (!name.starts_with('#')) {
        CHECK(contains(section, name));
        continue;
      }
      REQUIRE(begin != std::string::npos);
      section = manual.substr(begin, manual.find("\n#", begin + 1) - begin);
    }
  });
}

TEST_CASE("a store of an earlier release opens, keeps every row, and changes no result") {
  for_each_release([](const Sandbox& box, const auto& run) {
    const auto rows = [&] {
      return shell(
                 text(
                     R"(python3 -c 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute("select * from runs"), sep="\n")' '{}')",
                     box.path("runs.db")))
          .out;
    };
    const std::vector<std::string> before = split(rows(), '\n');
    REQUIRE(before.size() > 4);
    const Reply stored = run("search.xhs --explore --json --store runs.db");
    CHECK(stored.status == 0);
    CHECK(stored.json()["explore"].text() == run("search.xhs --explore --json").json()["explore"].text());
    const std::string after = rows();
    for (const std::string& row : before) CHECK(contains(after, row));
  });
}

}  // namespace xhs::test
