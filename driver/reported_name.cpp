#include "driver/reported_name.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace xhs::driver {

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  for (llvm::StringRef rest = name; !(rest = rest.drop_until(llvm::isAlnum)).empty();
       rest = rest.drop_while(llvm::isAlnum))
    words.push_back(rest.take_while(llvm::isAlnum).lower());
  return words;
}

NameMatch match_name(std::string_view name, std::string_view reported_as) {
  NameMatch match{.unknown = words_of(name)};
  for (llvm::StringRef rest = reported_as; !rest.empty();) {
    const auto [required, after] = rest.split('[');
    const auto [optional, next] = after.split(']');
    for (const std::string& word : words_of(required)) {
      if (std::erase(match.unknown, word) == 0) return {};
      ++match.required;
    }
    for (const std::string& word : words_of(optional)) std::erase(match.unknown, word);
    rest = next;
  }
  return match;
}

}  // namespace xhs::driver
