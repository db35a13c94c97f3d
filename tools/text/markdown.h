// Text from a spec, in Markdown.
#pragma once

#include <string>
#include <string_view>

namespace xhs::tools {

/// On one line, and with nothing in it that makes markup, a link, a mention or a table's cell.
std::string markdown_text(std::string_view words);

}  // namespace xhs::tools
