// From ANTLR's parse tree, which is far larger than the text and is freed at once, to the syntax tree.
#pragma once

#include <XhsParser.h>

#include <span>

#include "frontend/syntax/tokens.h"
#include "frontend/syntax/tree.h"

namespace xhs::syntax {

/// `tokens` are those that the parser was given.
Member convert(grammar::XhsParser::MemberContext& member, std::span<const Token> tokens, Diagnostics& diagnostics);
Expr convert(grammar::XhsParser::ExprContext& expr, std::span<const Token> tokens, Diagnostics& diagnostics);

/// The message for a parser that stopped at `tokens[at]`, or at their end, wanting one of `expected`.
Diagnostic word_syntax_error(std::span<const Token> tokens, std::size_t at, const antlr4::misc::IntervalSet& expected);

}  // namespace xhs::syntax
