#include "ir/support/text.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>

namespace xhs::inline ir {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments) { return fmt::vformat(pattern, arguments); }

std::string join(const std::vector<std::string>& items, std::string_view between, std::string_view last) {
  std::string joined;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) joined += i + 1 == items.size() && !last.empty() ? last : between;
    joined += items[i];
  }
  return joined;
}

std::string grouped(std::int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(std::int64_t number, std::string_view noun) {
  return text("{} {}{}", grouped(number), noun, number == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string with_article(std::string_view noun) {
  return text("{} {}", noun.find_first_of("aeiouAEIOU") == 0 ? "an" : "a", noun);
}

std::string quote(std::string_view content) {
  std::string literal = "\"";
  for (const char c : content) {
    if (c == '"' || c == '\\' || c == '\n' || c == '\t') literal += '\\';
    literal += c == '\n' ? 'n' : c == '\t' ? 't' : c;
  }
  return literal + '"';
}

std::string suggest(std::string_view name, const std::vector<std::string_view>& candidates) {
  const auto tolerance = static_cast<unsigned>(std::max<std::size_t>(1, (name.size() + 2) / 3));
  std::string_view best;
  unsigned best_distance = tolerance + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate == name) continue;
    unsigned distance = llvm::StringRef(name).edit_distance_insensitive(candidate, true, tolerance);
    const bool abbreviates = name.size() >= 4 && candidate.find(name) != std::string_view::npos;
    if (abbreviates) distance = std::min(distance, tolerance);
    if (distance < name.size() && (distance < best_distance || (distance == best_distance && candidate < best))) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? std::string() : text("did you mean `{}`?", best);
}

}  // namespace xhs::inline ir
