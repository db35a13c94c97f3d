#include "ir/support/source.h"

#include <algorithm>
#include <filesystem>

#include "ir/support/text.h"

namespace xhs::inline ir {

SourceFile::SourceFile(std::string path, std::string content, bool library)
    : path_(std::move(path)), content_(std::move(content)), library_(library) {
  line_starts_.push_back(content_.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (std::uint32_t i = 0; i < content_.size(); ++i) {
    if (content_[i] == '\n' || (content_[i] == '\r' && content_[i + 1] != '\n')) line_starts_.push_back(i + 1);
  }
}

int SourceFile::line(std::uint32_t offset) const {
  return std::max(1, static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin()));
}

int SourceFile::column(std::uint32_t offset) const {
  const std::uint32_t start = std::min(offset, line_starts_[line(offset) - 1]);
  return 1 + characters(std::string_view(content_).substr(start, offset - start));
}

std::string_view SourceFile::line_text(int line) const {
  const std::string_view rest = std::string_view(content_).substr(line_starts_[line - 1]);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::string_view Location::text() const {
  return file == nullptr ? std::string_view() : std::string_view(file->content()).substr(begin, end - begin);
}

std::string Location::where() const {
  return file == nullptr ? std::string() : ir::text("{}:{}:{}", file->path(), file->line(begin), file->column(begin));
}

int characters(std::string_view utf8) {
  return static_cast<int>(std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; }));
}

std::string path_beside(const std::string& from, const std::string& path) {
  return (std::filesystem::path(from).parent_path() / path).lexically_normal().string();
}

}  // namespace xhs::inline ir
