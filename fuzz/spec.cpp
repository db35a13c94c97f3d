// Specs: the token filter, the parser, the checker, legality, the printer and the formatter.
#include <stdexcept>

#include "frontend/compile.h"
#include "frontend/syntax/format.h"
#include "fuzz/target.h"
#include "runtime/evaluation/evaluation.h"
#include "tools/text/terminal.h"

void xhs::fuzz::try_input(const std::string& input) {
  Files files;
  frontend::Compilation compilation = frontend::compile("design.xhs", input, files);
  Diagnostics& diagnostics = compilation.diagnostics;
  if (!diagnostics.failed()) {
    print(*compilation.space);
    runtime::RunCache runs({.data = &files});
    runtime::Evaluation design(*compilation.space, {}, runs);
    passes::check_the_rest(design, diagnostics);
    diagnostics.add(design.check().diagnostics);
  }
  for (const Diagnostic& diagnostic : diagnostics.all()) tools::render(diagnostic, false);
  const SourceFile source("design.xhs", input);
  const std::optional<std::string> once = syntax::format(source, diagnostics);
  if (once && syntax::format(SourceFile("design.xhs", *once), diagnostics) != once)
    throw std::logic_error("formatting is not idempotent");
}
