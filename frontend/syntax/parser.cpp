// Drives ANTLR's parser. After a syntax error the member that holds it is dropped and the rest is parsed again, so
// one mistake draws one message.
#include "frontend/syntax/convert.h"

namespace xhs::syntax {
namespace {

using P = grammar::XhsParser;

struct Stopped {
  std::size_t at;
  antlr4::misc::IntervalSet expected;
};

class StopAtFirstError : public antlr4::DefaultErrorStrategy {
 public:
  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) override {
    // Where a choice between alternatives failed further on, what the parser wanted at the choice says nothing.
    const auto* undecided = dynamic_cast<const antlr4::NoViableAltException*>(&error);
    antlr4::Token* offender =
        error.getOffendingToken() != nullptr ? error.getOffendingToken() : parser->getCurrentToken();
    antlr4::misc::IntervalSet expected;
    if (undecided != nullptr && undecided->getStartToken() != offender && undecided->getDeadEndConfigs() != nullptr) {
      for (const auto& config : undecided->getDeadEndConfigs()->configs)
        expected.addAll(parser->getATN().nextTokens(config->state));
    } else {
      expected = parser->getExpectedTokens();
    }
    throw Stopped{offender->getTokenIndex(), std::move(expected)};
  }
  antlr4::Token* recoverInline(antlr4::Parser* parser) override {
    throw Stopped{parser->getCurrentToken()->getTokenIndex(), parser->getExpectedTokens()};
  }
  void sync(antlr4::Parser* /*parser*/) override {}
};

/// Gives `use` a parser over the tokens. Throws Stopped.
template <class Use>
auto with_parser(std::span<const Token> tokens, Use use) {
  std::vector<std::unique_ptr<antlr4::Token>> list;
  list.reserve(tokens.size() + 1);
  for (const Token& token : tokens) list.push_back(std::make_unique<antlr4::CommonToken>(token.type));
  list.push_back(std::make_unique<antlr4::CommonToken>(antlr4::Token::EOF));
  antlr4::ListTokenSource source(std::move(list));
  antlr4::CommonTokenStream stream(&source);
  P parser(&stream);
  parser.removeErrorListeners();
  parser.setErrorHandler(std::make_shared<StopAtFirstError>());
  parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(antlr4::atn::PredictionMode::SLL);
  return use(parser);
}

/// One past the member that starts at `first`.
std::size_t member_end(std::span<const Token> tokens, std::size_t first) {
  int depth = 0;
  for (std::size_t i = first; i < tokens.size(); ++i) {
    if (depth == 0 && (tokens[i].type == P::END || closes(tokens[i].type))) return i;
    depth += opens(tokens[i].type) ? 1 : closes(tokens[i].type) ? -1 : 0;
  }
  return tokens.size();
}

/// The first token of the innermost member that holds token `at`, or that `at` ends.
std::size_t member_start(std::span<const Token> tokens, std::size_t at) {
  std::vector<std::pair<std::size_t, bool>> levels = {{0, true}};  // where the member starts; whether it is a body
  for (std::size_t i = 0; i < at; ++i) {
    const std::size_t type = tokens[i].type;
    if (opens(type)) levels.emplace_back(type == P::BODY_OPEN ? i + 1 : levels.back().first, type == P::BODY_OPEN);
    if (closes(type)) levels.pop_back();
    if (type == P::END && levels.back().second) levels.back().first = i + 1;
  }
  return levels.back().first;
}

void note_lost(std::span<const Token> dropped, File& file) {
  const bool import = dropped[0].type == P::FROM || dropped[0].type == P::IMPORT;
  for (std::size_t i = 0; i < dropped.size(); ++i) {
    const bool leads = i < 2 || dropped[i].starts_line || dropped[i - 1].starts_line;
    if (import || leads) file.lost.emplace(dropped[i].at.text());
  }
}

void report(std::span<const Token> tokens, std::span<const Token> member, const Stopped& stop,
            Diagnostics& diagnostics) {
  if (std::ranges::count(member, P::STRAY, &Token::type) > 0) return;
  Diagnostic error = word_syntax_error(tokens, stop.at, stop.expected);
  // `x =` at the end of a line takes the next line as its value; the mistake is on the first.
  for (std::size_t i = 1; i < std::min(stop.at + 1, tokens.size()); ++i) {
    const bool member_follows = i + 1 == stop.at && (tokens[i].type == P::ID && stop.at < tokens.size());
    if (tokens[i].starts_line && member_follows && tokens[i - 1].type != P::END && !opens(tokens[i - 1].type) &&
        tokens[i - 1].type != P::COMMA) {
      error = {Code::Syntax, tokens[i - 1].at,
               text("expected a value after `{}`, but the line ends", tokens[i - 1].at.text())};
    }
  }
  diagnostics.add(std::move(error));
}

void parse_member(std::vector<Token> tokens, File& file, Diagnostics& diagnostics) {
  constexpr int kMostErrors = 50;  // in one top-level member; each costs a further parse of it
  for (int errors = 0; !tokens.empty(); ++errors) {
    try {
      file.members.push_back(
          with_parser(tokens, [&](P& parser) { return convert(*parser.statement()->member(), tokens, diagnostics); }));
      return;
    } catch (const Stopped& stop) {
      std::size_t first = member_start(tokens, std::min(stop.at, tokens.size()));
      if (errors >= kMostErrors || member_end(tokens, first) == first) first = 0;
      const std::span<const Token> member = std::span(tokens).subspan(first, member_end(tokens, first) - first);
      report(tokens, member, stop, diagnostics);
      note_lost(member, file);
      const auto from = tokens.begin() + static_cast<std::ptrdiff_t>(first);
      tokens.erase(from, from + std::ssize(member));
    }
  }
}

}  // namespace

File parse_file(const SourceFile& source, Diagnostics& diagnostics) {
  File file;
  const std::optional<std::vector<Token>> tokens = tokenize(source, diagnostics);
  file.abandoned = !tokens;
  for (std::size_t first = 0; tokens && first < tokens->size();) {
    const std::size_t end = member_end(*tokens, first);
    const std::span<const Token> member = std::span(*tokens).subspan(first, end - first);
    parse_member({member.begin(), member.end()}, file, diagnostics);
    first = end + 1;
  }
  return file;
}

std::optional<Expr> parse_setting(const SourceFile& source, Diagnostics& diagnostics) {
  std::optional<std::vector<Token>> tokens = tokenize(source, diagnostics);
  if (!tokens) return std::nullopt;
  if (tokens->size() < 2) return std::nullopt;
  const std::span<const Token> value = std::span(*tokens).subspan(2);
  try {
    return with_parser(value, [&](P& parser) { return convert(*parser.loneExpression()->expr(), value, diagnostics); });
  } catch (const Stopped& stop) {
    report(*tokens, value, {stop.at + 2, stop.expected}, diagnostics);
    return std::nullopt;
  }
}

}  // namespace xhs::syntax
