#include "tools/text/markdown.h"

namespace xhs::tools {

std::string markdown_text(std::string_view words) {
  std::string out;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const char c = words[i];
    // An underscore inside a word makes no emphasis.
    const auto letter = [&](std::size_t place) {
      return place < words.size() && std::isalnum(static_cast<unsigned char>(words[place])) != 0;
    };
    const bool marks = std::string_view("\\`*[]|~#!$").find(c) != std::string_view::npos ||
                       (c == '_' && !(letter(i - 1) && letter(i + 1))) ||
                       (c == ':' && words.substr(i).starts_with("://"));
    out += c == '<'                 ? "&lt;"
           : c == '>'               ? "&gt;"
           : c == '&'               ? "&amp;"
           : c == '@'               ? "@&#8203;"
           : c == '\n' || c == '\r' ? " "
           : marks                  ? std::string{'\\', c}
                                    : std::string{c};
  }
  return out;
}

}  // namespace xhs::tools
