// Structures in few words: lists of instances, and instances whose arguments hold such lists.
#pragma once

#include "ir/space/value.h"

namespace xhs::inline ir {

bool is_structure(const Value& value);

/// What it holds, at all depths: `2 cabinet, 6 dgx_h200, 2 l40s_server`.
std::string outline(const Value& structure);

/// The edits that lead from one to the other, such as "replace 2 dgx_h100 by dgx_h200 in each rack". The two may be of
/// different specs.
std::vector<std::string> edits_between(const Value& from, const Value& to);

}  // namespace xhs::inline ir
