#include <stdexcept>

#include "ir/ops/text.h"
#include "ir/ops/verifier.h"
#include "ir/support/text.h"
#include "tools/emit/emit.h"

namespace xhs::tools {

std::string print_programs(const std::vector<NamedRun>& runs) {
  std::vector<std::string> printed;
  for (const NamedRun& run : runs) {
    for (const auto& [title, program] : run.run->programs) {
      if (const std::vector<std::string> faults = ops::verify(program); !faults.empty())
        throw std::logic_error(faults.front());
      printed.push_back(text("// {}: {}\n{}", run.name, title, ops::print(program)));
    }
  }
  return join(printed, "\n");
}

}  // namespace xhs::tools
