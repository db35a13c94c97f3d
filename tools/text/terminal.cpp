#include "tools/text/terminal.h"

#include <algorithm>

namespace xhs::tools {
namespace {

/// The line with a mark beneath the place. Of a very long line, only what is near it.
std::string excerpt(Location at, std::string_view tint, std::string_view plain) {
  constexpr std::size_t kContext = 100;
  const int number = at.file->line(at.begin);
  const std::string_view line = at.file->line_text(number);
  const auto offset = std::min<std::size_t>(line.size(), at.file->content().data() + at.begin - line.data());
  const auto whole_character = [&](std::size_t place) {
    while (place > 0 && place < line.size() && (line[place] & 0xC0) == 0x80) --place;
    return std::min(place, line.size());
  };
  const std::size_t first = whole_character(offset > kContext ? offset - kContext : 0);
  const std::size_t end = whole_character(offset + 2 * kContext);
  std::string shown(line.substr(first, end - first));
  std::ranges::replace_if(shown, [](char c) { return c >= 0 && c < ' '; }, ' ');
  const int marked =
      std::max(1, characters(line.substr(offset, std::min<std::size_t>(at.end - at.begin, end - offset))));
  return text("{:>5} | {}\n      | {}{}^{}{}\n", number, shown,
              std::string(characters(line.substr(first, offset - first)), ' '), tint, std::string(marked - 1, '~'),
              plain);
}

}  // namespace

std::string render(const Diagnostic& diagnostic, bool colour) {
  constexpr std::size_t kMostNotes = 8;
  const std::string_view tint = !colour ? "" : diagnostic.error() ? "\033[1;31m" : "\033[1;33m";
  const std::string_view bold = colour ? "\033[1m" : "";
  const std::string_view plain = colour ? "\033[0m" : "";
  const bool placed = diagnostic.at.file != nullptr;
  std::string out =
      text("{}{}: {}{}[{}]{}: {}\n", bold, placed ? diagnostic.at.where() : "xhsc", tint,
           diagnostic.error() ? "error" : "warning", describe(diagnostic.code).name, plain, diagnostic.message);
  if (placed) out += excerpt(diagnostic.at, tint, plain);
  for (const Note& note : std::span(diagnostic.notes).first(std::min(kMostNotes, diagnostic.notes.size()))) {
    out += text("      = {}{}\n", note.message, note.at.users() ? text(" ({})", note.at.where()) : "");
  }
  if (!diagnostic.help.empty()) out += text("      = {}help{}: {}\n", bold, plain, diagnostic.help);
  return out;
}

std::string progress_bar(std::string_view phase, Count done, Count all) {
  constexpr Count kWidth = 30;
  const Count filled = done * kWidth / all;
  return text("{} [{}{}] {}/{}", phase, std::string(filled, '#'), std::string(kWidth - filled, '.'), grouped(done),
              grouped(all));
}

void show_progress(const Console& console, std::string_view phase, Count done, Count all) {
  constexpr Count kRedraws = 200;
  if (!console.interactive || (done < all && done % std::max<Count>(1, all / kRedraws) != 0)) return;
  console.err << "\r\033[K" << (done < all ? progress_bar(phase, done, all) : "") << std::flush;
}

std::string Table::draw(bool all_left) const {
  std::vector<int> widths;
  std::vector<int> balance;  // of numbers over words
  for (const Row& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    balance.resize(widths.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], characters(row[i]));
      if (!row[i].empty()) balance[i] += row[i].find_first_of("0123456789+-") == 0 ? 1 : -1;
    }
  }
  std::string out;
  for (const Row& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - characters(row[i]), ' ');
      out += "  " + (balance[i] >= 0 && !all_left ? padding + row[i] : row[i] + padding);
    }
    out.erase(out.find_last_not_of(' ') + 1);
    out += '\n';
  }
  return out;
}

}  // namespace xhs::tools
