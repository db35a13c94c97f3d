// Runs tests/cases/*.cases: specs with their expectations beside them. Each case is one test.
//
//   == NAME | FLAGS       starts a case; what precedes the first is the file `common.xhs` of all
//   -- FILE               starts a further file of the case
//   //! CODE: WORDS       a diagnostic holds these words; after code, it is placed on that line. There are no others.
//   //= PATH VALUE [N%]   the JSON has this value; numbers agree to 1e-9, or to the given share; text may be quoted
//   //> WORDS             the text on standard output holds these words
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>
#include <filesystem>
#include <map>

#include "tests/support/graphs.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

struct Case {
  std::vector<std::string> flags;
  std::map<std::string, std::string> files;
};

std::map<std::string, Case> read_cases() {
  std::map<std::string, Case> cases;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/cases"))) {
    std::string common;
    std::string* file = &common;
    Case* current = nullptr;
    for (const std::string& line : split(read_file(entry.path()), '\n')) {
      if (line.starts_with("== ")) {
        const std::size_t bar = line.find(" | ");
        current = &cases[entry.path().stem().string() + ": " + line.substr(3, bar - 3)];
        if (bar != std::string::npos) current->flags = split(line.substr(bar + 3), ' ');
        current->files["common.xhs"] = common;
        file = &current->files["design.xhs"];
      } else if (line.starts_with("-- ") && current != nullptr) {
        file = &current->files[line.substr(3)];
      } else {
        *file += line + '\n';
      }
    }
  }
  return cases;
}

const std::map<std::string, Case>& all_cases() {
  static const std::map<std::string, Case> cases = read_cases();
  return cases;
}

void check_value(const Json& json, const std::string& expectation) {
  const std::vector<std::string> words = split(expectation.substr(0, expectation.find("  ")), ' ');
  INFO(expectation);
  REQUIRE(json.has(words.at(0)));
  if (const std::size_t opening = expectation.find('"'); words.at(1)[0] == '"') {
    CHECK(json[words[0]].text() == expectation.substr(opening + 1, expectation.rfind('"') - opening - 1));
  } else if (std::isdigit(words.at(1)[0]) == 0 && words[1][0] != '-') {
    CHECK(json[words[0]].text() == words[1]);
  } else {
    CHECK(json[words[0]].number() == Near{std::stod(words[1]), words.size() > 2 ? std::stod(words[2]) / 100 : 1e-9});
  }
}

void run_case() {
  const Case& own = all_cases().at(Catch::getResultCapture().getCurrentTestName());
  const Sandbox box;
  for (const auto& [name, content] : own.files) box.write(name, content);
  std::vector<std::string> flags = own.flags;
  flags.insert(flags.begin(), box.path("design.xhs"));
  const Reply plain = xhsc(flags);
  flags.emplace_back("--json");
  const Json json = xhsc(flags).json();
  INFO(plain.err);
  for (const std::string& name : json.has("workloads") ? json["workloads"].keys() : std::vector<std::string>()) {
    if (json["workloads"][name].has("schedule")) CHECK(clash_in(json["workloads"][name]).empty());
  }

  std::vector<Json> diagnostics = json["diagnostics"].items();
  int status = 0;
  int expectations = 0;
  for (const auto& [name, content] : own.files) {
    int number = 0;
    for (const std::string& line : split(content, '\n')) {
      ++number;
      expectations += contains(line, "//! ") || line.starts_with("//= ") || line.starts_with("//> ") ? 1 : 0;
      if (line.starts_with("//= ")) check_value(json, line.substr(4));
      if (line.starts_with("//> ")) CHECK(contains(plain.out, line.substr(4)));
      const std::size_t mark = line.find("//! ");
      if (mark == std::string::npos) continue;
      const std::size_t colon = line.find(": ", mark);
      const std::string code = line.substr(mark + 4, colon - mark - 4);
      const std::string words = colon == std::string::npos ? "" : line.substr(colon + 2);
      const auto found = std::ranges::find_if(diagnostics, [&, file = box.path(name)](const Json& diagnostic) {
        return diagnostic["code"].text() == code && contains(diagnostic.text(), words) &&
               (mark == 0 || (diagnostic["file"].text() == file && diagnostic["line"].number() == number));
      });
      INFO(line);
      REQUIRE(found != diagnostics.end());
      if ((*found)["severity"].text() == "error")
        status = code == "usage" || (*found)["file"].text() == "--set" ? 2 : 1;
      diagnostics.erase(found);
    }
  }
  CHECK(expectations > 0);
  CHECK(diagnostics.empty());
  CHECK(plain.status == status);
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without its cases, the program should not start
const bool kRegistered = [] {
  for (const auto& [name, unused] : all_cases()) REGISTER_TEST_CASE(run_case, name, "[cases]");
  return true;
}();

}  // namespace
}  // namespace xhs::test
