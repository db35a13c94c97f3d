// Runs ANTLR's lexer, and reports what is wrong with single tokens.
#include <XhsLexer.h>
#include <llvm/Support/ConvertUTF.h>

#include "frontend/syntax/tokens.h"
#include "ir/support/limits.h"

namespace xhs::syntax {
namespace {

using L = grammar::XhsLexer;

std::string advise_on_stray(std::string_view sign) {
  if (sign == "\u201c" || sign == "\u201d" || sign == "\u2018" || sign == "\u2019" || sign == "'")
    return "write strings in straight double quotes: \"text\"";
  if (sign == "\u2013" || sign == "\u2014" || sign == "\u2212") return "write `-`";
  if (sign == "\u00d7") return "write `*`";
  if (sign >= "\uff01" && sign <= "\uff5e") return "write its ASCII form, not the full-width one";
  if (sign == "#") return "comments start with `//`";
  if (sign == "$") return "write prices as `1_000 USD`";
  if (sign == "^") return "write powers with `**`";
  if (sign == "&" || sign == "|" || sign == "!") return "write `and`, `or` and `not`";
  if (sign == "?") return "write `if c then a else b`";
  return {};
}

}  // namespace

bool within_depth(Count brackets, Count operators, Location at, Diagnostics& diagnostics) {
  if (brackets > limits::kNesting) {
    diagnostics.add({Code::Limit, at, text("brackets may nest at most {} deep", limits::kNesting)});
  } else if (operators > limits::kExpressionDepth) {
    diagnostics.add({Code::Limit, at, text("one expression may chain at most {} operators", limits::kExpressionDepth),
                     "use `sum([...])`, or name parts of it with `let`"});
  }
  return brackets <= limits::kNesting && operators <= limits::kExpressionDepth;
}

std::optional<std::vector<Token>> lex(const SourceFile& source, Diagnostics& diagnostics) {
  const std::string& content = source.content();
  const auto* first = reinterpret_cast<const llvm::UTF8*>(content.data());
  const llvm::UTF8* valid_to = first;
  const bool valid = llvm::isLegalUTF8String(&valid_to, first + content.size()) != 0;
  if (!valid || content.find('\0') != std::string::npos) {
    const auto offset = static_cast<std::uint32_t>(valid ? content.find('\0') : valid_to - first);
    diagnostics.add({Code::Syntax, {&source, offset, offset}, "this file is not UTF-8 text", "save it as UTF-8"});
    return std::nullopt;
  }

  const std::uint32_t start = content.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  std::vector<std::uint32_t> offsets;  // ANTLR counts characters, and locations count bytes
  for (std::uint32_t i = start; i <= content.size(); ++i) {
    if ((content[i] & 0xC0) != 0x80) offsets.push_back(i);
  }
  antlr4::ANTLRInputStream input(content);
  L lexer(&input);
  lexer.removeErrorListeners();

  std::vector<Token> tokens;
  bool starts_line = true;
  bool line_has_stray = false;
  // Lower bounds on what the filter will count, so that a hopeless file is not lexed to its end.
  Count brackets = 0;
  Count operators = 0;
  for (auto next = lexer.nextToken(); next->getType() != antlr4::Token::EOF; next = lexer.nextToken()) {
    Token token{
        next->getType(), {&source, offsets[next->getStartIndex()], offsets[next->getStopIndex() + 1]}, starts_line};
    starts_line = token.type == L::NEWLINE;
    line_has_stray = line_has_stray && !starts_line;
    brackets = std::max<Count>(0, brackets + (opens(token.type) ? 1 : closes(token.type) ? -1 : 0));
    const bool separates =
        closes(token.type) || token.type == L::COMMA || token.type == L::END || token.type == L::NEWLINE;
    operators = separates ? 0 : operators + (token.type >= L::POWER && token.type <= L::SLASH ? 1 : 0);
    if (!within_depth(brackets, operators / 2, token.at, diagnostics)) return std::nullopt;
    if (token.type == L::OPEN_COMMENT) {
      diagnostics.add({Code::Syntax, token.at, "this comment is never closed", "end it with `*/`"});
      return std::nullopt;
    }
    if (token.type == L::OPEN_STRING || token.type == L::STRAY) {
      if (!line_has_stray && token.type == L::OPEN_STRING) {
        diagnostics.add({Code::Syntax, token.at, "this string is not closed on its line", "end it with `\"`"});
      } else if (!line_has_stray) {
        const std::string_view sign = token.at.text();
        const std::string shown = static_cast<unsigned char>(sign[0]) < ' '
                                      ? text("the control character {}", int{sign[0]})
                                      : text("`{}`", sign);
        const bool in_number = !tokens.empty() && tokens.back().type == L::NUMBER &&
                               tokens.back().at.end == token.at.begin && (sign == "'" || sign == "\u2019");
        diagnostics.add({Code::Syntax, token.at, text("{} has no meaning here", shown),
                         in_number ? "group digits with `_`" : advise_on_stray(sign)});
      }
      line_has_stray = true;
      token.type = L::STRAY;
    }
    tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace xhs::syntax
