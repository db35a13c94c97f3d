// What the targets of `--import` share.
#pragma once

#include <stdexcept>

#include "frontend/syntax/format.h"
#include "fuzz/target.h"
#include "ir/support/limits.h"
#include "tools/importer/formats.h"

namespace xhs::fuzz {

inline tools::importer::Library& library() {
  static const Files files;
  static tools::importer::Library compiled(files);
  return compiled;
}

/// Whatever a file has in its names, they must not break the spec.
inline void need_good_syntax(const tools::importer::Draft& draft) {
  const SourceFile spec("imported.xhs", draft.write());
  Diagnostics diagnostics;
  if (count_of(spec.content()) < limits::kSpecBytes / 2 && !syntax::format(spec, diagnostics))
    throw std::logic_error(spec.content());
}

}  // namespace xhs::fuzz
