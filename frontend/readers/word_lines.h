// A text file as lines of words that know their places.
#pragma once

#include <vector>

#include "ir/support/source.h"

namespace xhs::frontend {

using WordLine = std::vector<Location>;

/// The lines that have any word. Spaces of any width and a terminal's escape sequences part words. With `comments`, `#`
/// hides the rest of its line, and a last `\` joins the next line to it. A word that is cut so has the `\` and the
/// line's end in it.
std::vector<WordLine> word_lines(const SourceFile& file, bool comments);

}  // namespace xhs::frontend
