#include "frontend/readers/matrix_market.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <charconv>

#include "frontend/readers/data_file.h"
#include "ir/support/diagnostic.h"
#include "ir/support/limits.h"
#include "ir/support/text.h"

namespace xhs::frontend {
namespace {

using llvm::StringRef;

class Reader {
 public:
  explicit Reader(const SourceFile& file) : file_(file), rest_(file.content()) {}

  SparsePattern read() {
    if (!next_line(true) || words_.size() != 5 || !words_[0].ltrim('%').equals_insensitive("MatrixMarket") ||
        !words_[1].equals_insensitive("matrix"))
      refuse("this is not a Matrix Market file",
             "it must begin with a line like `%%MatrixMarket matrix coordinate real general`");
    const bool listed = choice(2, {"coordinate", "array"}) == "coordinate";
    const std::string field = choice(3, {"real", "double", "integer", "complex", "pattern"});
    const std::string symmetry = choice(4, {"general", "symmetric", "skew-symmetric", "hermitian"});
    if (!next_line()) refuse("the file ends before the matrix's size");
    need_words(listed ? 3 : 2);
    const Count size = whole(0, 1);
    if (whole(1, 1) != size)
      refuse(text("the matrix is {} x {}, but LU needs a square one", grouped(size), grouped(whole(1, 1))));
    if (size > limits::kMatrixRows)
      fail(Code::Limit, at_,
           text("the matrix has {} rows, but the limit is {}", grouped(size), grouped(limits::kMatrixRows)));
    const Count below = size * (size - 1) / 2;
    const Count promised = listed                         ? whole(2, 0)
                           : symmetry == "general"        ? size * size
                           : symmetry == "skew-symmetric" ? below
                                                          : below + size;
    if (!listed && field == "pattern") refuse("an `array` cannot be a `pattern`");
    const std::size_t indices = listed ? 2 : 0;
    const std::size_t words = indices + (field == "pattern" ? 0 : field == "complex" ? 2 : 1);

    std::vector<std::pair<int, int>> entries;
    for (Count seen = 0; seen < promised; ++seen) {
      if (!next_line())
        refuse(text("the file is truncated: it ends after {} of {} entries", grouped(seen), grouped(promised)));
      need_words(words);
      for (std::size_t i = indices; i < words; ++i) need_number(words_[i]);
      if (listed) entries.emplace_back(index(0, size), index(1, size));
    }
    if (next_line()) refuse(text("the header promises {} entries, but there are more", grouped(promised)));
    for (int column = 0; !listed && column < size; ++column) {
      for (int row = column + 1; row < size; ++row) entries.emplace_back(row, column);
    }
    SparsePattern pattern = symmetric_pattern(static_cast<int>(size), entries);
    pattern.complex = field == "complex";
    return pattern;
  }

 private:
  [[noreturn]] void refuse(std::string message, std::string help = {}) const {
    fail(Code::DataFile, at_, std::move(message), std::move(help));
  }

  bool next_line(bool banner = false) {
    while (!rest_.empty()) {
      const StringRef line = rest_.take_until([](char c) { return c == '\n' || c == '\r'; });
      rest_ = rest_.substr(line.size() + 1);
      words_.clear();
      for (StringRef left = line.ltrim(); !left.empty(); left = left.drop_front(words_.back().size()).ltrim())
        words_.push_back(left.take_until(llvm::isSpace));
      if (words_.empty() || (!banner && words_[0].starts_with("%"))) continue;
      at_.begin = at_.end = static_cast<std::uint32_t>(line.data() - file_.content().data());
      return true;
    }
    return false;
  }

  std::string choice(int word, const std::vector<std::string>& allowed) const {
    std::string written = words_[word].lower();
    if (std::ranges::count(allowed, written) == 0)
      refuse(text("`{}` must be {}", written, join(allowed, ", ", " or ")));
    return written;
  }

  void need_words(std::size_t count) const {
    if (words_.size() != count)
      refuse(text("this line must have {}, but has {}", counted(static_cast<Count>(count), "number"), words_.size()));
  }

  /// Only the pattern is used, so a Fortran exponent or a decimal comma does no harm.
  void need_number(StringRef word) const {
    if (word.find_first_not_of("0123456789+-.,eEdD") != StringRef::npos ||
        word.find_first_of("0123456789") == StringRef::npos)
      refuse(text("`{}` is not a number", word.str()));
  }

  Count whole(int word, Count least) const {
    Count value = 0;
    const auto [end, error] = std::from_chars(words_[word].begin(), words_[word].end(), value);
    if (error != std::errc() || end != words_[word].end() || value < least)
      refuse(text("`{}` must be a whole number from {}", words_[word].str(), least));
    return value;
  }

  int index(int word, Count size) const {
    const Count value = whole(word, 1);
    if (value > size)
      refuse(text("{} {} is out of range: the matrix has {}", word == 0 ? "row" : "column", value, size));
    return static_cast<int>(value - 1);
  }

  const SourceFile& file_;
  StringRef rest_;
  Location at_{&file_};
  llvm::SmallVector<StringRef, 5> words_;
};

}  // namespace

std::shared_ptr<const SparsePattern> read_matrix_market(const FileProvider& files, const std::string& path,
                                                        Location at) {
  SparsePattern pattern;
  parse_data_file(files, path, at, [&](const SourceFile& file) { pattern = Reader(file).read(); });
  return std::make_shared<const SparsePattern>(std::move(pattern));
}

}  // namespace xhs::frontend
