// Small pieces of wording that messages and reports share.
#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace xhs::inline ir {

std::string vtext(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format, compiled once rather than in every file.
template <class... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return vtext(pattern.str, fmt::make_format_args(arguments...));
}

/// "a, b and c" when `last` is " and ".
std::string join(const std::vector<std::string>& items, std::string_view between = ", ", std::string_view last = {});

/// "65,536"
std::string grouped(std::int64_t number);

/// "1 rack", "2 switches"
std::string counted(std::int64_t number, std::string_view noun);

/// "a rack", "an accelerator"
std::string with_article(std::string_view noun);

/// A string literal as .xhs writes it.
std::string quote(std::string_view content);

/// "did you mean `x`?" for the candidate that `name` most likely misspells, or nothing when none is close.
std::string suggest(std::string_view name, const std::vector<std::string_view>& candidates);

}  // namespace xhs::inline ir
