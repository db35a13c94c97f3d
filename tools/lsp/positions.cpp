#include "tools/lsp/positions.h"

#include <llvm/ADT/StringExtras.h>

#include "ir/support/text.h"

namespace xhs::tools::lsp {
namespace {

int units_of(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return (code & 0xC0) == 0x80 ? 0 : code >= 0xF0 ? 2 : 1;
}

}  // namespace

std::uint32_t offset_of(const SourceFile& file, Count line, Count character) {
  const auto size = static_cast<std::uint32_t>(file.content().size());
  if (line >= file.line(size)) return size;
  const std::string_view words = file.line_text(static_cast<int>(std::max<Count>(0, line)) + 1);
  std::size_t place = 0;
  for (; place < words.size() && (character > 0 || units_of(words[place]) == 0); ++place)
    character -= units_of(words[place]);
  return static_cast<std::uint32_t>(words.data() + place - file.content().data());
}

Count units_in(std::string_view utf8) {
  Count units = 0;
  for (const char byte : utf8) units += units_of(byte);
  return units;
}

Map position_of(const SourceFile& file, std::uint32_t offset) {
  const int line = file.line(offset);
  const std::string_view words = file.line_text(line);
  return {{"line", line - 1},
          {"character", units_in(words.substr(0, std::max<Count>(0, file.content().data() + offset - words.data())))}};
}

Map range_of(Location at) {
  return {{"start", position_of(*at.file, at.begin)}, {"end", position_of(*at.file, at.end)}};
}

Map edit_of(Location at, std::string replacement) {
  return {{"range", range_of(at)}, {"newText", std::move(replacement)}};
}

std::string path_of(const std::string& uri) {
  if (!uri.starts_with("file://")) return uri;
  std::string path;
  for (std::size_t i = std::min(uri.size(), uri.find('/', 7)); i < uri.size(); ++i) {
    const bool escaped =
        uri[i] == '%' && i + 2 < uri.size() && llvm::isHexDigit(uri[i + 1]) && llvm::isHexDigit(uri[i + 2]);
    path += escaped ? static_cast<char>(llvm::hexFromNibbles(uri[i + 1], uri[i + 2])) : uri[i];
    i += escaped ? 2 : 0;
  }
  return path_beside("", path);
}

Location word_before(const SourceFile& file, std::uint32_t offset) {
  Location word{&file, offset, offset};
  const auto letter = [](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); };
  while (word.begin > 0 && letter(file.content()[word.begin - 1])) --word.begin;
  return word;
}

}  // namespace xhs::tools::lsp
