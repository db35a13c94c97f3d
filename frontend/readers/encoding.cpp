#include "frontend/readers/encoding.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

namespace xhs::frontend {

std::string to_utf8(std::string bytes) {
  const llvm::ArrayRef<char> view(bytes.data(), bytes.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(view) && llvm::convertUTF16ToUTF8String(view, converted)) return converted;
  return bytes;
}

}  // namespace xhs::frontend
