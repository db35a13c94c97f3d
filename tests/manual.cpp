// The manual's examples, run as they are written.
#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "tests/support/sandbox.h"

namespace xhs::test {

TEST_CASE("every spec in the manual is legal, and simulates") {
  std::vector<std::string> pages = {source_path("README.md")};
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  const Sandbox box;
  // The files of their own that the pages suppose a reader has.
  box.write("site.xhs", "cluster hall {}");
  box.write("prices.xhs", "");
  box.write("fitted.xhs", "calibration h100_sxm_calibration {}");
  int specs = 0;
  for (const std::string& page : pages) {
    const std::string content = read_file(page);
    for (std::size_t begin = 0; (begin = content.find("```xhs\n", begin)) != std::string::npos; ++specs) {
      begin = content.find('\n', begin) + 1;
      const std::string spec = content.substr(begin, content.find("```", begin) - begin);
      const Reply reply = box.run(spec, {"--simulate"});
      INFO(page << '\n' << spec << reply.err);
      CHECK(reply.status == 0);
    }
  }
  CHECK(specs > 5);
}

}  // namespace xhs::test
