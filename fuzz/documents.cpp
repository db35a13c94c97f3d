// JSON documents: workflows, Hugging Face configurations and groups of ranks.
#include "frontend/compile.h"
#include "frontend/readers/chakra.h"
#include "frontend/readers/workflow.h"
#include "fuzz/target.h"

void xhs::fuzz::try_input(const std::string& input) {
  const Files files({{"data", input}, {"t.0.et", "\x02\x0a\x01"}});
  Diagnostics refusals;
  attempt(refusals, [&] { frontend::read_workflow(files, "data", {}); });
  attempt(refusals, [&] { frontend::read_chakra(files, "t", "data", {}); });
  frontend::compile("design.xhs", R"(model m: huggingface("data"))", files);
}
