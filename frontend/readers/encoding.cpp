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

void refuse_zero_bytes(const SourceFile& file, Code code) {
  const std::size_t zero = file.content().find('\0');
  if (zero == std::string::npos) return;
  const auto offset = static_cast<std::uint32_t>(zero);
  fail(code, {&file, offset, offset}, "the file has a zero byte: it is binary, or UTF-16 without a byte order mark",
       "save it as UTF-8");
}

}  // namespace xhs::frontend
