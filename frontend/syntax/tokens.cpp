#include "frontend/syntax/tokens.h"

#include <XhsLexer.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <unordered_set>

#include <llvm/ADT/StringExtras.h>
#include "ir/support/limits.h"

namespace xhs::syntax {
namespace {

using L = grammar::XhsLexer;

bool ends_operand(std::size_t type) {
  return type == L::ID || type == L::NUMBER || type == L::UNIT || type == L::STRING || type == L::STRAY || closes(type);
}

/// Whether a line break after this token goes on with the same member.
bool continues(std::size_t type) { return !ends_operand(type) && type != L::END && type != L::BODY_OPEN; }

std::size_t keyword(std::string_view word) {
  constexpr std::pair<std::string_view, std::size_t> kKeywords[] = {
      {"from", L::FROM},         {"import", L::IMPORT},   {"param", L::PARAM},
      {"sweep", L::SWEEP},       {"let", L::LET},         {"fn", L::FN},
      {"override", L::OVERRIDE}, {"require", L::REQUIRE}, {"minimize", L::MINIMIZE},
      {"maximize", L::MAXIMIZE}, {"report", L::REPORT},   {"part", L::PART},
      {"port", L::PORT},         {"link", L::LINK},       {"fabric", L::FABRIC},
      {"task", L::TASK},         {"edge", L::EDGE},       {"uncertain", L::UNCERTAIN}};
  const auto* found = std::ranges::find(kKeywords, word, &std::pair<std::string_view, std::size_t>::first);
  return found == std::end(kKeywords) ? std::size_t{L::ID} : found->second;
}

/// Warns of `layers // 2`: a comment that follows a value and holds nothing but a divisor.
void warn_of_divisions(const std::vector<Token>& tokens, Diagnostics& diagnostics) {
  std::unordered_set<std::string_view> names;
  for (const Token& token : tokens) {
    if (token.type == L::ID) names.insert(token.at.text());
  }
  std::optional<llvm::Regex> arithmetic;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::size_t before = tokens[i - 1].type;
    const bool named = (before == L::ID && (i < 2 || tokens[i - 2].type != L::NUMBER)) || before == L::PAREN_CLOSE;
    if (tokens[i].type != L::COMMENT || (!named && before != L::NUMBER)) continue;
    if (!arithmetic)
      arithmetic.emplace(R"(^\(*([0-9][0-9_.]*|[A-Za-z_][A-Za-z_0-9.]*)( *[-+*/]+ *\(*[A-Za-z_0-9.]+\)*)*[]),;} ]*$)");
    const llvm::StringRef content = llvm::StringRef(tokens[i].at.text()).drop_front(2).trim();
    llvm::SmallVector<llvm::StringRef> groups;
    if (!arithmetic->match(content, &groups)) continue;
    const bool number = groups[1][0] >= '0' && groups[1][0] <= '9';
    if (!number && !(named && names.contains(groups[1].split('.').first))) continue;
    diagnostics.add({Code::CommentedDivision, tokens[i].at, text("`// {}` is a comment, not a division", content.str()),
                     text("to divide and round down, write `floor(... / {})`", groups[1].str())});
  }
}

/// Drops comments, keeping each `///` as the documentation of what follows.
std::vector<Token> without_comments(std::vector<Token> tokens) {
  std::vector<Token> kept;
  std::string doc;
  for (Token& token : tokens) {
    const llvm::StringRef content = token.at.text();
    if (token.type == L::COMMENT && token.starts_line && content.starts_with("///")) {
      doc += (doc.empty() ? "" : "\n") + content.drop_front(3).trim().str();
    }
    if (token.type == L::BLOCK_COMMENT && content.contains('\n')) token.type = L::NEWLINE;
    if (token.type == L::COMMENT || token.type == L::BLOCK_COMMENT) continue;
    if (token.type != L::NEWLINE) token.doc = std::exchange(doc, {});
    kept.push_back(std::move(token));
  }
  return kept;
}

class Filter {
 public:
  Filter(std::vector<Token> tokens, Diagnostics& diagnostics) : in_(std::move(tokens)), diagnostics_(diagnostics) {}

  std::optional<std::vector<Token>> run() {
    for (; next_ < in_.size(); ++next_) {
      Token token = in_[next_];
      if (token.type == L::NEWLINE && !ends_member()) continue;
      classify(token);
      if (!track(token)) return std::nullopt;
      out_.push_back(std::move(token));
    }
    return std::move(out_);
  }

 private:
  /// The file, or one open bracket.
  struct Level {
    std::size_t opener = L::BODY_OPEN;
    std::size_t member = L::END;  ///< the first token of the member being read
    Count operators = 0;          ///< since the last separator: a bound on the depth of the tree
  };

  std::size_t last() const { return out_.empty() ? std::size_t{L::END} : out_.back().type; }
  std::size_t ahead(std::size_t n) const {
    return next_ + n < in_.size() ? in_[next_ + n].type : std::size_t{L::NEWLINE};
  }
  bool touching(std::size_t n) const { return in_[next_ + n - 1].at.end == in_[next_ + n].at.begin; }
  bool at_member_start() const { return last() == L::END || last() == L::BODY_OPEN; }

  bool ends_member() const {
    if (levels_.back().opener != L::BODY_OPEN || continues(last()) || at_member_start() || ahead(1) == L::NEWLINE)
      return false;
    return ahead(1) != L::THEN && ahead(1) != L::ELSE && ahead(1) != L::OVER;
  }

  void classify(Token& token) {
    const std::size_t member = levels_.back().member;
    if (token.type == L::NEWLINE) {
      token.type = L::END;
    } else if (last() == L::NUMBER && !token.starts_line && (token.type == L::ID || token.type == L::PERCENT)) {
      const bool named = token.type == L::ID;
      token.type = L::UNIT;
      for (; named && ahead(1) == L::SLASH && ahead(2) == L::ID && touching(1) && touching(2); next_ += 2)
        token.at.end = in_[next_ + 2].at.end;
    } else if (token.type == L::NUMBER && next_ >= numbers_end_ && comma_joins(0)) {
      check_commas(token);
    } else if (token.type == L::IF && (at_member_start() || (last() == L::ELSE && member == L::IF_BLOCK))) {
      token.type = L::IF_BLOCK;
    } else if (token.type == L::ID && at_member_start()) {
      if (ahead(1) != L::ASSIGN && ahead(1) != L::COLON && ahead(1) != L::BODY_OPEN)
        token.type = keyword(token.at.text());
      if (token.type == L::ID && ahead(1) == L::ID) token.type = L::KIND;
    } else if (token.type == L::ID && ends_operand(last())) {
      const bool importing = std::ranges::any_of(
          levels_, [](const Level& level) { return level.member == L::FROM || level.member == L::IMPORT; });
      if (importing && token.at.text() == "import") token.type = L::IMPORT;
      if (importing && token.at.text() == "as") token.type = L::AS;
      if (member == L::EDGE && token.at.text() == "carries") token.type = L::CARRIES;
    } else if (token.type == L::BODY_OPEN) {
      const bool body = ends_operand(last()) || last() == L::WITH || (last() == L::ELSE && member == L::IF_BLOCK);
      if (!body) token.type = L::MAP_OPEN;
    }
  }

  bool comma_joins(std::size_t n) const {
    return ahead(n + 1) == L::COMMA && ahead(n + 2) == L::NUMBER && touching(n + 1) && touching(n + 2);
  }

  /// `1,024` and `3,35 TB/s` are errors where two values cannot stand, and draw a warning where they can.
  void check_commas(Token& first) {
    std::size_t last_number = 0;
    const bool whole_first = llvm::all_of(first.at.text(), llvm::isDigit);
    bool thousands = whole_first && first.at.text().size() <= 3;
    bool zero_led = false;
    for (; comma_joins(last_number); last_number += 2) {
      const llvm::StringRef digits = llvm::StringRef(in_[next_ + last_number + 2].at.text()).split('.').first;
      thousands &= digits.size() == 3;
      zero_led |= digits.size() > 1 && digits[0] == '0';
    }
    numbers_end_ = next_ + last_number + 1;
    const std::size_t opener = levels_.back().opener;
    const std::size_t after = ahead(last_number + 1);
    std::size_t past_unit = last_number + 1;
    while (ahead(past_unit) == L::ID || ahead(past_unit) == L::SLASH || ahead(past_unit) == L::NEWLINE) {
      if (next_ + ++past_unit >= in_.size()) break;
    }
    const bool keyless = ahead(past_unit) == L::COMMA || ahead(past_unit) == L::BRACE_CLOSE;
    const bool alone = opener == L::BODY_OPEN || last() == L::ASSIGN || (opener == L::MAP_OPEN && keyless);
    // A space after the commas on either side shows that this one is meant otherwise.
    const bool set_apart = (last() == L::COMMA && out_.back().at.end < first.at.begin) ||
                           (after == L::COMMA && ahead(last_number + 2) != L::NEWLINE && !touching(last_number + 2));
    const bool pair = whole_first && last_number == 2 && llvm::all_of(in_[next_ + 2].at.text(), llvm::isDigit);
    const bool decimal = pair && (after == L::ID || after == L::PERCENT || set_apart);
    if (!alone && !zero_led && (opener == L::MAP_OPEN || !(thousands || decimal))) return;
    const Location whole{first.at.file, first.at.begin, in_[next_ + last_number].at.end};
    const auto spelled = [&](std::string_view between) {
      std::vector<std::string> parts;
      for (std::size_t n = 0; n <= last_number; n += 2) parts.emplace_back(in_[next_ + n].at.text());
      return text("`{}`", join(parts, between));
    };
    std::vector<std::string> fixes;
    if (thousands) fixes.push_back(spelled("_"));
    if (pair) fixes.push_back(spelled("."));
    if (fixes.empty()) fixes.emplace_back("`_` between groups of digits and `.` before decimals");
    const bool wrong = alone || zero_led;
    diagnostics_.add({wrong ? Code::Syntax : Code::SplitNumber, whole,
                      text("`{}` {} read as {} numbers", whole.text(), wrong ? "would be" : "is",
                           last_number == 2 ? "two" : "several"),
                      text("write {}{}", join(fixes, " or "),
                           wrong ? "" : text(" for one number, and {} for several", spelled(", ")))});
    if (wrong) first.type = L::STRAY;
  }

  /// ANTLR and the later walks recurse, so depth is bounded here.
  bool track(const Token& token) {
    Level& level = levels_.back();
    if (at_member_start() && level.opener == L::BODY_OPEN) level.member = token.type;
    if (token.type == L::END || token.type == L::COMMA) {
      depth_ -= std::exchange(level.operators, 0);
    } else if (!ends_operand(token.type)) {
      ++level.operators;
      ++depth_;
    }
    if (closes(token.type)) {
      depth_ -= level.operators;
      levels_.pop_back();
    } else if (opens(token.type)) {
      levels_.push_back({token.type});
    }
    return within_depth(count_of(levels_), depth_, token.at, diagnostics_);
  }

  std::vector<Token> in_;
  std::vector<Token> out_;
  std::size_t next_ = 0;
  std::size_t numbers_end_ = 0;  ///< past the last numbers that commas join
  std::vector<Level> levels_{1};
  Count depth_ = 0;
  Diagnostics& diagnostics_;
};

}  // namespace

std::optional<std::vector<Token>> tokenize(const SourceFile& source, Diagnostics& diagnostics) {
  std::optional<std::vector<Token>> tokens = lex(source, diagnostics);
  if (!tokens) return std::nullopt;
  if (!source.library()) warn_of_divisions(*tokens, diagnostics);
  return Filter(balance(without_comments(std::move(*tokens)), diagnostics), diagnostics).run();
}

std::vector<Token> with_comments(const SourceFile& source) {
  Diagnostics ignored;
  std::vector<Token> all = lex(source, ignored).value_or(std::vector<Token>());
  std::optional<std::vector<Token>> tokens = Filter(balance(without_comments(all), ignored), ignored).run();
  if (!tokens) return {};
  std::ranges::copy_if(all, std::back_inserter(*tokens),
                       [](const Token& token) { return token.type == L::COMMENT || token.type == L::BLOCK_COMMENT; });
  std::ranges::stable_sort(*tokens, {}, [](const Token& token) { return token.at.begin; });
  return std::move(*tokens);
}

}  // namespace xhs::syntax
