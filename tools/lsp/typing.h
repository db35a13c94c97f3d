// What is half typed, read from the text before the cursor.
#pragma once

#include <llvm/ADT/StringRef.h>

#include "ir/space/space.h"

namespace xhs::tools::lsp {

inline llvm::StringRef before(const SourceFile& file, std::uint32_t offset) {
  return llvm::StringRef(file.content()).take_front(offset);
}
inline std::uint32_t end_of(const SourceFile& file, llvm::StringRef words) {
  return static_cast<std::uint32_t>(words.end() - file.content().data());
}

struct OpenCall {
  std::string callee;
  int position = 0;   ///< of the argument
  std::string named;  ///< if it has a name
};

/// The innermost call whose bracket is still open.
std::optional<OpenCall> open_call(const SourceFile& file, std::uint32_t offset);

/// The global that a name would stand for in the root file.
const Global* visible(const Space& space, std::string_view name);

}  // namespace xhs::tools::lsp
