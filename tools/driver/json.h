// The result tree as JSON. Quantities are plain numbers in base units.
#pragma once

#include "ir/space/value.h"

namespace xhs::tools {

std::string to_json(const Value& value, bool indented = true);

}  // namespace xhs::tools
