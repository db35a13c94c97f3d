#include "frontend/syntax/words.h"

#include <llvm/ADT/StringExtras.h>

#include "XhsLexer.h"
#include "frontend/syntax/tokens.h"

namespace xhs::syntax {

std::vector<Word> words_of(const SourceFile& source) {
  using L = grammar::XhsLexer;
  using Sort = Word::Sort;
  std::vector<Word> words;
  for (const Token& token : with_comments(source)) {
    if (token.type == L::END || token.type == L::STRAY || token.at.begin >= token.at.end ||
        (!words.empty() && token.at.begin < words.back().at.end))
      continue;
    const Sort sort = token.type == L::COMMENT || token.type == L::BLOCK_COMMENT ? Sort::Comment
                      : token.type == L::ID                                      ? Sort::Name
                      : token.type == L::NUMBER                                  ? Sort::Number
                      : token.type == L::UNIT                                    ? Sort::Unit
                      : token.type == L::STRING                                  ? Sort::String
                      : llvm::isAlpha(token.at.text()[0])                        ? Sort::Keyword
                                                                                 : Sort::Sign;
    words.push_back({sort, token.at});
  }
  return words;
}

}  // namespace xhs::syntax
