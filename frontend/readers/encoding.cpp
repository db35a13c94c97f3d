#include "frontend/readers/encoding.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

namespace xhs::frontend {

std::string to_utf8(std::string bytes) {
  // Without a byte order mark, UTF-16 shows by the zero beside each of its first ASCII characters.
  if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) && (bytes[0] == 0) == (bytes[2] == 0) &&
      (bytes[1] == 0) == (bytes[3] == 0))
    bytes.insert(0, bytes[0] == 0 ? "\xFE\xFF" : "\xFF\xFE");
  const llvm::ArrayRef<char> view(bytes.data(), bytes.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(view) && llvm::convertUTF16ToUTF8String(view, converted)) return converted;
  return bytes;
}

}  // namespace xhs::frontend
