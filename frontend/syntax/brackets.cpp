// Matching brackets, and guessing where a missing one belongs.
#include <XhsLexer.h>

#include <algorithm>

#include "frontend/syntax/tokens.h"
#include "ir/space/schema.h"

namespace xhs::syntax {
namespace {

using L = grammar::XhsLexer;

std::size_t closer_of(std::size_t opener) {
  return opener == L::PAREN_OPEN ? L::PAREN_CLOSE : opener == L::LIST_OPEN ? L::LIST_CLOSE : L::BRACE_CLOSE;
}

bool balanced(const std::vector<Token>& tokens) {
  std::vector<std::size_t> wanted;
  for (const Token& token : tokens) {
    if (opens(token.type)) wanted.push_back(closer_of(token.type));
    if (!closes(token.type)) continue;
    if (wanted.empty() || wanted.back() != token.type) return false;
    wanted.pop_back();
  }
  return wanted.empty();
}

/// Whether token `i` starts a line with something that can only stand at the top level of a file.
bool starts_top_level(const std::vector<Token>& tokens, std::size_t i) {
  const Token& word = tokens[i];
  if (word.type != L::ID || word.at.file->column(word.at.begin) != 1) return false;
  const std::string_view name = word.at.text();
  if (tokens[i + 1].type == L::ASSIGN) return name == "system" || name == "baseline";
  const std::optional<Kind> kind = find_kind(name);
  constexpr std::string_view kWords[] = {"from",     "import",   "param",    "sweep",  "fn",
                                         "override", "minimize", "maximize", "report", "uncertain"};
  return (kind && among(*kind, kDeclarable)) || std::ranges::count(kWords, name) > 0;
}

}  // namespace

bool opens(std::size_t type) {
  return type == L::PAREN_OPEN || type == L::LIST_OPEN || type == L::BODY_OPEN || type == L::MAP_OPEN;
}
bool closes(std::size_t type) { return type == L::PAREN_CLOSE || type == L::LIST_CLOSE || type == L::BRACE_CLOSE; }

std::vector<Token> balance(std::vector<Token> tokens, Diagnostics& diagnostics) {
  if (balanced(tokens)) return tokens;
  std::vector<Token> repaired;
  std::vector<std::size_t> open;  // positions in `repaired`
  const auto give_up_on_last = [&] {
    const Token opener = repaired[open.back()];
    const SourceFile* file = opener.at.file;
    const bool explained = std::ranges::any_of(diagnostics.all(), [&](const Diagnostic& earlier) {
      return earlier.at.file == file && file->line(earlier.at.begin) == file->line(opener.at.begin);
    });
    if (!explained) diagnostics.add({Code::Syntax, opener.at, text("this `{}` is never closed", opener.at.text())});
    if (opener.type != L::BODY_OPEN)
      repaired.insert(repaired.begin() + static_cast<std::ptrdiff_t>(open.back()) + 1, {L::STRAY, opener.at});
    repaired.push_back({closer_of(opener.type), repaired.back().at});
    open.pop_back();
  };
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    if (token.starts_line && i + 1 < tokens.size() && !open.empty()) {
      const bool member = token.type == L::ID && tokens[i + 1].type == L::ID;
      const std::size_t before = open.size();
      while (!open.empty() && (starts_top_level(tokens, i) || (member && repaired[open.back()].type != L::BODY_OPEN)))
        give_up_on_last();
      if (open.size() < before) repaired.push_back({L::NEWLINE, token.at});
    }
    if (closes(token.type)) {
      const auto matches = [&](std::size_t position) { return closer_of(repaired[position].type) == token.type; };
      if (std::ranges::any_of(open, matches)) {
        while (!matches(open.back())) give_up_on_last();
        open.pop_back();
      } else if (!open.empty() && repaired[open.back()].type != L::BODY_OPEN) {
        diagnostics.add(
            {Code::Syntax, token.at,
             text("this `{}` does not match the `{}` before it", token.at.text(), repaired[open.back()].at.text())});
        token.type = closer_of(repaired[open.back()].type);
        open.pop_back();
      } else {
        diagnostics.add({Code::Syntax, token.at, text("this `{}` closes nothing", token.at.text())});
        token.type = L::STRAY;
      }
    }
    if (opens(token.type)) open.push_back(repaired.size());
    repaired.push_back(token);
  }
  while (!open.empty()) give_up_on_last();
  return repaired;
}

}  // namespace xhs::syntax
