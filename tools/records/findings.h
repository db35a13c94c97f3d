// Diagnostics for other programs: code scanning and the annotations of a pull request.
#pragma once

#include "ir/space/value.h"
#include "ir/support/diagnostic.h"

namespace xhs::tools {

/// SARIF 2.1.0.
Map as_sarif(const Diagnostics& diagnostics, const Map& provenance);
/// GitHub Actions' workflow commands, a line each.
std::string as_annotations(const Diagnostics& diagnostics);

}  // namespace xhs::tools
