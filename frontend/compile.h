// The frontend: from text to the typed IR.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/space/space.h"
#include "ir/support/diagnostic.h"

namespace xhs::frontend {

struct Compilation {
  std::unique_ptr<Space> space;  ///< owns the files that diagnostics point into; fit to bind only if none is an error
  Diagnostics diagnostics;
};

/// Parses, resolves, type-checks and lowers a spec and its imports. Each of `settings` is `name=EXPR`.
Compilation compile(const std::string& path, std::string content, const FileProvider& files,
                    const std::vector<std::string>& settings = {});

}  // namespace xhs::frontend
