#include "frontend/compile.h"

#include <stdexcept>

#include "frontend/check/checker.h"

namespace xhs::frontend {

Compilation compile(const std::string& path, std::string content, const FileProvider& files,
                    const std::vector<std::string>& settings) {
  Compilation compilation{std::make_unique<Space>()};
  Checker(*compilation.space, files, compilation.diagnostics).run(path, std::move(content), settings);
  compilation.diagnostics.sort();
  if (!compilation.diagnostics.failed()) {
    if (const std::vector<std::string> faults = verify(*compilation.space); !faults.empty())
      throw std::logic_error(faults.front());
  }
  return compilation;
}

}  // namespace xhs::frontend
