// A file's tokens by the way that an editor colours them.
#pragma once

#include <vector>

#include "ir/support/source.h"

namespace xhs::syntax {

struct Word {
  enum class Sort : std::uint8_t { Comment, Keyword, Name, Number, Unit, String, Sign };
  Sort sort;
  Location at;
};

/// In order. It gives what it can of a file with errors.
std::vector<Word> words_of(const SourceFile& source);

}  // namespace xhs::syntax
