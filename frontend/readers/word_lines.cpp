#include "frontend/readers/word_lines.h"

#include <algorithm>

namespace xhs::frontend {
namespace {

/// The bytes at the start of `rest` that part words.
std::size_t gap_at(std::string_view rest) {
  // Text that is copied from a terminal may keep the underlining of `nvidia-smi` without its escape character.
  for (const std::string_view gap : {" ", "\t", "\u00A0", "\u202F", "\u3000", "\x1b[4m", "\x1b[0m", "[4m", "[0m"}) {
    if (rest.starts_with(gap)) return gap.size();
  }
  return 0;
}

}  // namespace

std::vector<WordLine> word_lines(const SourceFile& file, bool comments) {
  const std::string_view content = file.content();
  std::vector<WordLine> lines;
  bool continued = false;
  bool in_word = false;  // the line before was cut there
  for (std::size_t start = 0; start < content.size();) {
    const std::size_t line_end = std::min(content.find_first_of("\r\n", start), content.size());
    std::string_view line = content.substr(start, line_end - start);
    if (comments) line = line.substr(0, line.find('#'));
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!continued) lines.emplace_back();
    continued = comments && line.ends_with('\\');
    if (continued) line.remove_suffix(1);
    for (std::size_t at = 0; at < line.size();) {
      const std::size_t first = at;
      while (at < line.size() && gap_at(line.substr(at)) == 0) ++at;
      const Location word{&file, static_cast<std::uint32_t>(start + first), static_cast<std::uint32_t>(start + at)};
      if (at > first && first == 0 && in_word) {
        lines.back().back().end = word.end;
      } else if (at > first) {
        lines.back().push_back(word);
      }
      at += gap_at(line.substr(at));
    }
    in_word = continued && !lines.back().empty() && lines.back().back().end == start + line.size();
    start = line_end + (content.substr(line_end).starts_with("\r\n") ? 2 : 1);
  }
  std::erase_if(lines, [](const WordLine& words) { return words.empty(); });
  return lines;
}

}  // namespace xhs::frontend
