#include "frontend/syntax/format.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <span>

#include "XhsLexer.h"
#include "frontend/syntax/tokens.h"
#include "frontend/syntax/tree.h"

namespace xhs::syntax {
namespace {

using L = grammar::XhsLexer;

constexpr int kWidth = 120;
constexpr int kIndent = 2;
constexpr int kNeverFits = 1 << 20;

/// A token, or a bracket with all inside it.
struct Item {
  std::size_t type = 0;
  std::string_view text;
  int gap = 0;  ///< line ends before it
  std::vector<Item> inside;
  int width = 0;  ///< on one line

  bool comment() const { return type == L::COMMENT || type == L::BLOCK_COMMENT; }
  bool ends_line() const {
    return type == L::COMMENT || (type == L::BLOCK_COMMENT && text.find_first_of("\r\n") != std::string_view::npos);
  }
  bool operand() const {
    return type == L::ID || type == L::NUMBER || type == L::UNIT || type == L::STRING || opens(type);
  }
  std::string_view closer() const { return type == L::PAREN_OPEN ? ")" : type == L::LIST_OPEN ? "]" : "}"; }
};
using Items = std::span<const Item>;

bool spaced(Items items, std::size_t i) {
  if (i == 0) return false;
  const Item& before = items[i - 1];
  const Item& own = items[i];
  const auto tight = [](const Item& item) {
    return item.type == L::DOT || item.type == L::THROUGH || item.type == L::UNTIL;
  };
  if (before.comment() || own.comment()) return own.type != L::COMMA && own.type != L::END;
  if (own.type == L::COMMA || own.type == L::COLON || own.type == L::END || own.text == "%" || tight(own) ||
      tight(before))
    return false;
  if (before.type == L::MINUS && (i == 1 || !items[i - 2].operand())) return own.type == L::MINUS;
  return (own.type != L::PAREN_OPEN && own.type != L::LIST_OPEN) || !before.operand();
}

int width_of(Items items) {
  int width = 0;
  for (std::size_t i = 0; i < items.size(); ++i)
    width = std::min(kNeverFits, width + items[i].width + (spaced(items, i) ? 1 : 0));
  return width;
}

/// Only plain fields share a line.
bool may_be_flat(Items members) {
  if (std::ranges::any_of(members, &Item::comment)) return false;
  if (std::ranges::count(members, L::END, &Item::type) == 0) return true;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (members[i].type == L::BODY_OPEN || ((i == 0 || members[i - 1].type == L::END) && members[i].type != L::ID))
      return false;
  }
  return true;
}

/// Drops empty members and trailing commas.
std::vector<Item> read_items(const SourceFile& source, const std::vector<Token>& tokens, std::size_t& next,
                             std::uint32_t& written) {
  std::vector<Item> items;
  const auto last_code = [&] {
    return std::find_if_not(items.rbegin(), items.rend(), [](const Item& item) { return item.comment(); });
  };
  for (; next < tokens.size() && !closes(tokens[next].type); ++next) {
    const Token& token = tokens[next];
    if (token.type == L::END) {
      if (last_code() != items.rend() && last_code()->type != L::END)
        items.insert(last_code().base(), {L::END, ";", 0, {}, 1});
      continue;
    }
    Item item{token.type,
              token.type == L::COMMENT ? std::string_view(llvm::StringRef(token.at.text()).rtrim()) : token.at.text(),
              source.line(token.at.begin) - source.line(written)};
    if (written == 0) item.gap = 1;
    written = token.at.end;
    item.width = item.ends_line() ? kNeverFits : characters(item.text);
    if (opens(token.type)) {
      item.inside = read_items(source, tokens, ++next, written);
      written = tokens[next].at.end;
      const bool padded = item.type == L::BODY_OPEN && !item.inside.empty();
      item.width = padded && !may_be_flat(item.inside) ? kNeverFits : width_of(item.inside) + (padded ? 4 : 2);
    }
    items.push_back(std::move(item));
  }
  if (const auto last = last_code(); last != items.rend() && (last->type == L::END || last->type == L::COMMA))
    items.erase(std::prev(last.base()));
  return items;
}

class Printer {
 public:
  std::string print(Items file) {
    members(file, 0);
    return out_.empty() ? out_ : out_.substr(1) + '\n';
  }

 private:
  void write(std::string_view words) {
    out_ += words;
    column_ += characters(words);
  }
  void line(int indent) {
    out_ += '\n' + std::string(indent, ' ');
    column_ = indent;
  }

  void flat(const Item& item) {
    write(item.text);
    if (!opens(item.type)) return;
    const std::string_view pad = item.type == L::BODY_OPEN && !item.inside.empty() ? " " : "";
    write(pad);
    for (std::size_t i = 0; i < item.inside.size(); ++i) {
      write(spaced(item.inside, i) ? " " : "");
      flat(item.inside[i]);
    }
    write(pad);
    write(item.closer());
  }

  /// Each piece between separators on a line of its own; with `fill`, as many as fit. A comment stays beside what it
  /// stood beside.
  void pieces(Items items, int indent, std::size_t separator, bool fill) {
    const bool commas = separator == L::COMMA && std::ranges::count(items, L::COMMA, &Item::type) > 0;
    bool closed = true;  // the line takes no more code
    for (std::size_t i = 0; i < items.size();) {
      const Item& first = items[i];
      std::size_t end =
          first.comment() ? i + 1 : std::ranges::find(items.subspan(i), separator, &Item::type) - items.begin();
      while (!first.comment() && items[end - 1].comment()) --end;
      const Items piece = items.subspan(i, end - i);
      if (first.comment() ? first.gap == 0 && !out_.empty()
                          : fill && !closed && column_ + width_of(piece) + 2 <= kWidth) {
        write(first.comment() ? "  " : " ");
      } else {
        if (first.gap > 1 && i > 0 && separator == L::END) out_ += '\n';
        line(indent);
      }
      closed = first.comment();
      first.comment() ? write(first.text) : sequence(piece, indent, commas ? 1 : 0);
      if (commas && !first.comment()) write(",");
      // Comments between a piece and its comma follow the comma.
      for (i = end; i < items.size() && items[i].type == separator;) ++i;
    }
  }
  void members(Items items, int indent) { pieces(items, indent, L::END, false); }

  void broken(const Item& group, int indent) {
    write(group.text);
    const bool body = group.type == L::BODY_OPEN;
    const bool simple = std::ranges::all_of(
        group.inside, [](const Item& item) { return item.type == L::COMMA || (item.operand() && !opens(item.type)); });
    pieces(group.inside, indent + kIndent, body ? L::END : L::COMMA, !body && simple);
    line(indent);
    write(group.closer());
  }

  /// Whether a line may end before this item without ending the member.
  static bool may_break(Items items, std::size_t i) {
    const std::size_t own = items[i].type;
    const std::size_t before = items[i - 1].type;
    const bool binary = i > 1 && items[i - 2].operand() && (before == L::PLUS || before == L::MINUS);
    if (own == L::OVER || own == L::THEN || own == L::FOR || (own == L::ELSE && items[0].type != L::IF_BLOCK))
      return !items[i - 1].comment();
    return !items[i].comment() && (binary || before == L::AND || before == L::OR || before == L::COMMA);
  }

  /// Runs between possible breaks move to a further line if they fit there; otherwise their brackets open up.
  void sequence(Items items, int indent, int reserve) {
    const int further = indent + 2 * kIndent;
    int margin = indent;
    for (std::size_t begin = 0, end = 1; begin < items.size(); begin = end++) {
      while (end < items.size() && !may_break(items, end)) ++end;
      const int after = end == items.size() ? reserve : 0;
      const int width = width_of(items.subspan(begin, end - begin)) + after;
      const bool moves = begin > 0 && column_ + 1 + width > kWidth && further + width <= kWidth;
      for (std::size_t i = begin; i < end; ++i) {
        if ((moves && i == begin) || (i > 0 && items[i - 1].ends_line())) {
          line(margin = further);
        } else if (spaced(items, i)) {
          write(items[i].type == L::COMMENT ? "  " : " ");
        }
        // What follows up to the next bracket that could open must fit too.
        std::size_t rest = i + 1;
        while (rest < end && items[rest].inside.empty() && !items[rest].comment()) ++rest;
        const int need = width_of(items.subspan(i, rest - i)) + (rest == end ? after : 2);
        const bool small = items[i].width < 16 ||
                           (items[i].type == L::LIST_OPEN && !spaced(items, i) && i > 0 && items[i].width < kNeverFits);
        items[i].inside.empty() || small || column_ + need <= kWidth ? flat(items[i]) : broken(items[i], margin);
      }
    }
  }

  std::string out_;
  int column_ = 0;
};

/// What a layout must not change.
void spell(Items items, std::vector<std::string>& code, std::vector<std::string>& comments) {
  for (const Item& item : items) {
    std::string words(item.text);
    std::erase(words, '\r');
    (item.comment() ? comments : code).push_back(std::to_string(item.type) + words);
    spell(item.inside, code, comments);
    if (opens(item.type)) code.emplace_back(item.closer());
  }
}

std::vector<Item> read_file(const SourceFile& source) {
  std::size_t next = 0;
  std::uint32_t written = 0;
  return read_items(source, with_comments(source), next, written);
}

}  // namespace

std::optional<std::string> format(const SourceFile& source, Diagnostics& diagnostics) {
  Diagnostics faults;
  parse_file(source, faults);
  if (faults.failed()) {
    diagnostics.add(faults);
    return std::nullopt;
  }
  const std::vector<Item> items = read_file(source);
  const std::string& before = source.content();
  const std::size_t first_end = before.find('\n');
  const bool returns = first_end != std::string::npos && first_end > 0 && before[first_end - 1] == '\r';
  std::string after = before.starts_with("\xEF\xBB\xBF") ? before.substr(0, 3) : "";
  const std::string printed = Printer().print(items);
  for (std::size_t i = 0; i < printed.size(); ++i) {
    if (printed[i] == '\n' || (printed[i] == '\r' && printed[i + 1] != '\n')) {
      after += returns ? "\r\n" : "\n";
    } else if (printed[i] != '\r') {
      after += printed[i];
    }
  }

  const SourceFile result(source.path(), after);
  parse_file(result, faults);
  std::vector<std::string> spelt[4];
  spell(items, spelt[0], spelt[1]);
  if (!faults.failed()) spell(read_file(result), spelt[2], spelt[3]);
  if (spelt[0] == spelt[2] && spelt[1].size() == spelt[3].size()) return after;
  diagnostics.add({Code::Unsupported,
                   {&source},
                   "this file cannot be laid out without changing what it says",
                   "please report it, with the file"});
  return std::nullopt;
}

}  // namespace xhs::syntax
