// Says what went wrong in a syntax error in the language's own words.
#include "frontend/syntax/convert.h"

namespace xhs::syntax {
namespace {

using P = grammar::XhsParser;

std::string expectation(const antlr4::misc::IntervalSet& expected) {
  const auto wants = [&](std::size_t type) { return expected.contains(type); };
  if (wants(P::NUMBER)) return "a value";
  if (wants(P::KIND)) return "a member, such as `name = value`";
  constexpr std::pair<std::size_t, std::string_view> kWords[] = {
      {P::ID, "a name"},   {P::STRING, "a string"}, {P::ASSIGN, "`=`"},      {P::BODY_OPEN, "`{`"},
      {P::COLON, "`:`"},   {P::COMMA, "`,`"},       {P::PAREN_CLOSE, "`)`"}, {P::LIST_CLOSE, "`]`"},
      {P::THEN, "`then`"}, {P::ELSE, "`else`"},     {P::IN, "`in`"},         {P::OVER, "`over`"},
      {P::WIRE, "`--`"},   {P::ARROW, "`->`"},      {P::IMPORT, "`import`"}, {P::PAREN_OPEN, "`(`"}};
  std::vector<std::string> words;
  for (const auto& [type, word] : kWords) {
    if (wants(type) && words.size() < 3) words.emplace_back(word);
  }
  if (wants(P::END) || wants(antlr4::Token::EOF)) {
    words.emplace_back("the end of the line");
  } else if (wants(P::BRACE_CLOSE)) {
    words.emplace_back("`}`");
  }
  return words.empty() ? "something else" : join(words, ", ", " or ");
}

std::string advice(std::span<const Token> tokens, std::size_t at, const antlr4::misc::IntervalSet& expected) {
  const auto type = [&](std::size_t i) { return i < tokens.size() ? tokens[i].type : std::size_t{P::END}; };
  const auto wants = [&](std::size_t wanted) { return expected.contains(wanted); };
  const std::size_t found = type(at);
  const std::size_t before = at > 0 ? type(at - 1) : std::size_t{P::END};
  const bool member_start = before == P::END || before == P::BODY_OPEN;
  if (found == P::NUMBER && (before == P::NUMBER || (before == P::DOT && at > 1 && type(at - 2) == P::NUMBER)))
    return "group digits with `_`, as in `1_024`";
  if (found == P::COMMA) return "members are separated by line breaks or `;`";
  if (found == P::PERCENT || (before == P::UNIT && tokens[at - 1].at.text() == "%"))
    return "the remainder is written `mod`";
  if (found == P::DOT || before == P::DOT)
    return found == P::NUMBER || type(at + 1) == P::NUMBER || (at > 1 && type(at - 2) == P::NUMBER)
               ? "a number needs a digit on each side of `.`"
               : "";
  if (found == P::MAP_OPEN && member_start) return "the `{` of a body stands on the line of what it belongs to";
  if (member_start && found >= P::POWER && found <= P::SLASH)
    return "to go on over a line break, end the line before with the operator";
  if (found == P::ASSIGN && wants(P::PAREN_CLOSE) && wants(P::COMMA)) return "";
  if (found == P::ASSIGN && !wants(P::NUMBER) && before != P::ID) return "to compare, write `==`";
  if (found == P::IF && !member_start) return "write `if c then a else b`";
  if (at > 1 && type(at - 2) == P::COLON && at > 2 && type(at - 3) == P::ID && wants(P::ASSIGN))
    return "a field is set with `=`, not `:`";
  if (before == P::COLON && found != P::END && !wants(P::NUMBER))
    return "a field is set with `=`; `:` introduces a type";
  if (wants(P::COLON) && !wants(P::ASSIGN) && before == P::ID) return "a parameter needs a type, as in `count: int`";
  if (found >= P::AND && found <= P::WITH && (member_start || (wants(P::ID) && !wants(P::NUMBER)))) {
    return text("`{}` is reserved; choose another name", tokens[at].at.text());
  }
  return {};
}

}  // namespace

Diagnostic word_syntax_error(std::span<const Token> tokens, std::size_t at, const antlr4::misc::IntervalSet& expected) {
  const bool ended = at >= tokens.size() || (tokens[at].type == P::END && tokens[at].at.text() != ";");
  Location place = tokens[std::min(at, tokens.size() - 1)].at;
  if (ended && at > 0) place = {place.file, tokens[at - 1].at.end, tokens[at - 1].at.end};
  const std::string found = ended ? "the line ends" : text("found `{}`", place.text());
  return {Code::Syntax, place, text("expected {}, but {}", expectation(expected), found), advice(tokens, at, expected)};
}

}  // namespace xhs::syntax
