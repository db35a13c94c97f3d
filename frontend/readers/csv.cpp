#include "frontend/readers/csv.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <charconv>

#include "ir/support/diagnostic.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using Cells = std::vector<Csv::Cell>;

std::string trimmed(std::string content) {
  for (std::size_t at = 0; (at = content.find("\xC2\xA0", at)) != std::string::npos;) content.replace(at, 2, " ");
  return llvm::StringRef(content).trim().str();
}

/// Reads one record from `at` and moves past its line end. `closed` is false if a quote runs to the end of the file.
Cells read_record(const SourceFile& file, std::uint32_t& at, char separator, bool& closed) {
  const std::string& content = file.content();
  Cells cells;
  std::string cell;
  std::uint32_t begin = at;
  for (closed = true;; ++at) {
    const char c = at < content.size() ? content[at] : '\n';
    if (c == '"' && !closed) {
      closed = content[at + 1] != '"';
      if (!closed) cell += content[++at];
    } else if (c == '"' && trimmed(cell).empty()) {
      closed = false;
    } else if ((closed || at >= content.size()) && (c == separator || c == '\n' || c == '\r')) {
      cells.push_back({trimmed(std::exchange(cell, {})), {&file, begin, at}});
      begin = at + 1;
      if (c != separator) break;
    } else {
      cell += c;
    }
  }
  ++at;
  return cells;
}

bool is_empty(const Cells& cells) {
  return std::ranges::all_of(cells, [](const Csv::Cell& cell) { return cell.content.empty(); });
}

std::string column_name(const std::string& written) {
  std::string name = llvm::StringRef(written).lower();
  std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
  return name;
}

}  // namespace

std::unique_ptr<Csv> Csv::read(const SourceFile& file, const Accepts& accepts,
                               const std::function<void(const Row&)>& visit) {
  constexpr int kMostTitleLines = 60;
  for (const char separator : {',', ';', '\t', '|'}) {
    std::uint32_t at = file.content().starts_with("\xEF\xBB\xBF") ? 3 : 0;
    bool closed = true;
    for (int line = 0; line < kMostTitleLines && at < file.content().size(); ++line) {
      auto table = std::make_unique<Csv>();
      const Cells head = read_record(file, at, separator, closed);
      const Cell* repeated = nullptr;
      for (std::size_t i = 0; i < head.size(); ++i) {
        if (!head[i].content.empty() && !table->columns_.emplace(column_name(head[i].content), i).second)
          repeated = &head[i];
      }
      if (!accepts(*table)) continue;
      if (repeated != nullptr)
        fail(Code::DataFile, repeated->at, text("there are two columns named `{}`", repeated->content));
      table->header_ = {&file, head.front().at.begin, head.back().at.end};
      table->separator_ = separator;
      std::size_t named = 0;
      for (const auto& [name, index] : table->columns_) named = std::max(named, index + 1);
      while (at < file.content().size()) {
        Cells cells = read_record(file, at, separator, closed);
        if (!closed) fail(Code::DataFile, cells.back().at, "this quote is never closed");
        if (is_empty(cells) || cells[0].content.starts_with('#') ||
            std::ranges::equal(cells, head, {}, &Cell::content, &Cell::content))
          continue;
        while (cells.size() > head.size() && cells.back().content.empty()) cells.pop_back();
        const std::size_t count = cells.size();
        const Row& row = table->rows_.emplace_back(*table, std::move(cells));
        if (count < named || count > head.size()) {
          fail(Code::DataFile, row.at(),
               text("this row has {}, but the header has {}", counted(static_cast<Count>(count), "cell"), head.size()));
        }
        if (!visit) continue;
        visit(row);
        table->rows_.clear();
      }
      return table;
    }
  }
  return nullptr;
}

std::vector<std::string> Csv::columns() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const auto& [name, index] : columns_) names.push_back(name);
  return names;
}

bool Csv::Row::has(std::string_view column) const {
  const auto found = table_->columns_.find(column);
  return found != table_->columns_.end() && !cells_[found->second].content.empty();
}

const Csv::Cell& Csv::Row::cell(std::string_view column) const {
  const auto found = table_->columns_.find(column);
  if (found == table_->columns_.end())
    fail(Code::DataFile, table_->header_, text("the table needs a column `{}`", column));
  if (!has(column)) fail(Code::DataFile, cells_[found->second].at, text("`{}` is empty", column));
  return cells_[found->second];
}

void Csv::Row::refuse(std::string_view column, std::string_view expected, std::string help) const {
  fail(Code::DataFile, cell(column).at, text("`{}` must be {}, but this is `{}`", column, expected, words(column)),
       std::move(help));
}

std::string Csv::Row::choice(std::string_view column, const std::vector<std::string_view>& allowed) const {
  std::string name = column_name(words(column));
  if (std::ranges::count(allowed, name) == 0) refuse(column, join({allowed.begin(), allowed.end()}, ", ", " or "));
  return name;
}

double Csv::Row::number(std::string_view column) const {
  std::string digits = words(column);
  if (digits.starts_with('+')) digits.erase(0, 1);
  // Between semicolons a comma is a decimal one, unless it could as well set off thousands.
  const std::size_t comma = digits.find(',');
  const bool like_thousands = comma >= 1 && comma <= 3 && digits.size() == comma + 4 && digits[0] != '0';
  if (comma != std::string::npos && table_->separator_ != ',' && !like_thousands) digits[comma] = '.';
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value)) {
    refuse(column, "a number", "write it with a decimal point, and without units or separators of thousands");
  }
  return value;
}

double Csv::Row::positive(std::string_view column) const {
  const double value = number(column);
  if (value <= 0) refuse(column, "above zero");
  return value;
}

Count Csv::Row::whole(std::string_view column, Count least) const {
  constexpr double kMost = 1e15;
  const double value = number(column);
  if (value != std::round(value) || value < real(least) || value > kMost)
    refuse(column, text("a whole number from {}", least));
  // 4.000 may be four thousand.
  if (const std::string& digits = words(column); digits.ends_with(".000") && digits.size() <= 7 && value > 0) {
    refuse(column, "a whole number without a point");
  }
  return std::llround(value);
}

bool Csv::Row::flag(std::string_view column) const {
  const std::string name = choice(column, {"0", "1", "0.0", "1.0", "false", "true", "no", "yes"});
  return name[0] == '1' || name == "true" || name == "yes";
}

}  // namespace xhs::frontend
