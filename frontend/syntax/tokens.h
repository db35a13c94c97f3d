// The token filter between ANTLR's lexer and its parser. It settles everything that depends on context: units, which
// line breaks end a member, whether `{` opens a map or a body, and which words are keywords.
#pragma once

#include <optional>
#include <vector>

#include "ir/support/diagnostic.h"
#include "ir/support/quantity.h"

namespace xhs::syntax {

struct Token {
  std::size_t type = 0;  ///< of grammar::XhsLexer; STRAY stands for an error that has been reported
  Location at;
  bool starts_line = false;
  std::string doc;  ///< the `///` lines before it
};

/// Brackets in the result are balanced. Nothing is returned for a file that cannot be read at all.
std::optional<std::vector<Token>> tokenize(const SourceFile& source, Diagnostics& diagnostics);

/// The same with the comments among them. It reports nothing.
std::vector<Token> with_comments(const SourceFile& source);

/// The lexer's own tokens, comments and line breaks included.
std::optional<std::vector<Token>> lex(const SourceFile& source, Diagnostics& diagnostics);

/// Reports unmatched brackets, and repairs them so that only the member that holds one is lost.
std::vector<Token> balance(std::vector<Token> tokens, Diagnostics& diagnostics);

bool opens(std::size_t type);
bool closes(std::size_t type);

/// Reports `limit` unless so many open brackets and chained operators are allowed.
bool within_depth(Count brackets, Count operators, Location at, Diagnostics& diagnostics);

}  // namespace xhs::syntax
