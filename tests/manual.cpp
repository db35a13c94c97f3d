// The manual's examples, run as they are written. A line `<!-- file NAME -->` before a block saves it under that name,
// and
// `<!-- add to NAME -->` appends it. Each `$` line of a `console` block is run, and must print the lines beneath it in
// order.
#include <llvm/ADT/StringExtras.h>

#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include <catch2/interfaces/catch_interfaces_capture.hpp>
#include "ir/support/text.h"
#include "tests/support/sandbox.h"

namespace xhs::test {
namespace {

struct Block {
  std::string language;
  std::string content;
  std::string mark;  ///< the line before it
};

std::vector<Block> blocks_of(const std::string& page) {
  std::vector<Block> blocks;
  std::string before;
  bool inside = false;
  for (const std::string& line : split(read_file(page), '\n')) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) blocks.push_back({line.substr(3), "", before});
    } else if (inside) {
      blocks.back().content += line + '\n';
    }
    before = line;
  }
  return blocks;
}

std::string squeezed(const std::string& line) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(line, words);
  return llvm::join(words, " ");
}

/// What the pages suppose that a reader has: files of their own in a repository, and programs that start xhsc.
void furnish(const Sandbox& box) {
  box.write("design.xhs",
            "from std.nvidia import dgx_h100\n\nsystem = dgx_h100\nworkload w: collective { op = all_reduce; size = 1 "
            "GB }\n");
  box.write("site.xhs", "cluster hall {}\n");
  box.write("prices.xhs", "");
  box.write("config.json", R"({"model_type": "llama"})");
  std::string gemms = "gpu,dtype,m,n,k,seconds\n";
  for (int size = 512; size <= 8192; size += 256)
    gemms += text("h100_sxm,bf16,{0},{0},{0},{1}\n", size, 5e-6 + 2.0 * size * size * size / 6e14);
  box.write("gemms.csv", gemms);
  const Reply made =
      shell(text("cd '{}' && mkdir traces && xhsc design.xhs --emit chakra -o traces/llama && mv traces/*.json "
                 "traces/comm_groups.json && git init -q && git add *.xhs && git -c user.name=test -c "
                 "user.email=test@example.org commit -qm first && git update-ref refs/remotes/origin/main HEAD",
                 box.path("")));
  INFO(made.err);
  REQUIRE(made.status == 0);
}

Reply run_in(const Sandbox& box, const std::string& script) {
  return shell(
      text("cd '{}' && export GITHUB_BASE_REF=main GITHUB_STEP_SUMMARY=summary SLURM_CPUS_PER_TASK=1 && srun() {{ "
           "\"${{@:2}}\"; }} && set -eo pipefail\n{}",
           box.path(""), script));
}

void check_transcript(const Sandbox& box, const std::string& transcript) {
  std::string printed;
  std::size_t at = 0;
  for (const std::string& line : split(transcript, '\n')) {
    if (line.starts_with("$ ")) {
      printed = squeezed(run_in(box, line.substr(2) + " 2>&1").out);
      at = 0;
    } else if (!squeezed(line).empty() && squeezed(line) != "...") {
      INFO(line << "\nis not in\n" << printed.substr(at));
      at = printed.find(squeezed(line), at);
      REQUIRE(at != std::string::npos);
    }
  }
}

void check_block(const Sandbox& box, const Block& block) {
  const auto succeeds = [](const Reply& reply) {
    INFO(reply.err);
    CHECK(reply.status == 0);
  };
  if (const std::vector<std::string> words = split(block.mark, ' '); block.mark.starts_with("<!-- ")) {
    const std::string& name = words[words.size() - 2];
    if (words[1] == "from") {  // another test runs that file
      CHECK(contains(squeezed(read_file(source_path(name))), squeezed(block.content)));
    } else {
      box.write(name, (words[1] == "add" ? box.read(name) : "") + block.content);
    }
  } else if (block.language == "xhs") {
    succeeds(xhsc({box.write("snippet.xhs", block.content), "--simulate"}));
  } else if (block.language == "console") {
    check_transcript(box, block.content);
  } else if (block.language == "sh" && block.content.starts_with("scripts/")) {  // CI runs these
    for (const std::string& line : split(block.content, '\n'))
      CHECK(std::filesystem::exists(source_path(line.substr(0, line.find(' ')))));
  } else if (block.language == "sh") {
    succeeds(run_in(box, block.content));
  } else if (block.language == "yaml") {
    for (const std::string& line : split(block.content, '\n')) {
      if (const std::size_t run = line.find("- run: "); run != std::string::npos)
        succeeds(run_in(box, line.substr(run + 7)));
    }
  } else if (block.language == "toml") {
    succeeds(run_in(box, "python3 -c 'import sys, tomllib; tomllib.load(sys.stdin.buffer)' < " +
                             box.write("settings.toml", block.content)));
  } else {
    CHECK((block.language == "text" || block.language == "lua"));  // scripts/test-editors runs the Lua
  }
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without its pages, the program should not start
const int kRegistered = [] {
  std::vector<std::string> pages = {"README.md"};
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md" && !blocks_of(entry.path()).empty())
      pages.push_back("docs/" + entry.path().filename().string());
  }
  const auto check_page = [] {
    const std::string name = Catch::getResultCapture().getCurrentTestName();
    const Sandbox box;
    furnish(box);
    for (const Block& block : blocks_of(source_path(name.substr(name.rfind(' ') + 1)))) {
      INFO(block.content);
      check_block(box, block);
    }
  };
  for (const std::string& page : pages) REGISTER_TEST_CASE(+check_page, "the examples run in " + page);
  return 0;
}();

}  // namespace

TEST_CASE("the references are what scripts/reference writes") {
  for (const std::string page : {"kinds", "library", "diagnostics"}) {
    INFO(page);
    CHECK((shell("xhs_reference " + page).out == read_file(source_path("docs/reference/" + page + ".md"))));
  }
}

TEST_CASE("the manual's links lead somewhere") {
  std::vector<std::filesystem::path> pages = {source_path("README.md")};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("examples"))) {
    if (entry.path().filename() == "README.md") pages.push_back(entry.path());
  }
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  for (const std::filesystem::path& page : pages) {
    const std::string content = read_file(page);
    for (std::size_t at = 0; (at = content.find("](", at)) != std::string::npos; ++at) {
      const auto [file, anchor] = llvm::StringRef(content).slice(at + 2, content.find(')', at)).split('#');
      if (file.starts_with("http")) continue;
      const std::filesystem::path target = file.empty() ? page : page.parent_path() / file.str();
      INFO(page << ": " << file.str() << '#' << anchor.str());
      REQUIRE(std::filesystem::exists(target));
      std::string headings = llvm::StringRef(read_file(target)).lower();
      std::erase(headings, '`');
      std::ranges::replace(headings, ' ', '-');
      CHECK((anchor.empty() || contains(headings, "#-" + anchor.str() + '\n')));
    }
  }
}

TEST_CASE("the C++ example simulates, reports a fault by its line, and searches") {
  const Reply reply = shell("api_example");
  CHECK(reply.status == 0);
  // Eight servers draw 82 kW and their switches 6 more.
  CHECK(contains(reply.out, "s a step\n16 nodes: requirement on line 7\nbest: 8 nodes\n"));
}

}  // namespace xhs::test
