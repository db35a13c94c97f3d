// A diff as text and as Markdown.
#pragma once

#include "driver/diff.h"

namespace xhs::tools {

std::string diff_as_text(const driver::Changes& changes);
std::string diff_as_markdown(const driver::Changes& changes, const std::vector<driver::Input>& inputs);

}  // namespace xhs::tools
