// The result tree as JSON. Quantities are plain numbers in base units.
#pragma once

#include "ir/space/value.h"

namespace xhs::tools {

std::string to_json(const Value& value, bool indented = true);
/// What a map's key is written as.
std::string json_key(const Value& key);

}  // namespace xhs::tools
