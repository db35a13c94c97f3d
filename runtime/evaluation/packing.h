// Values and diagnostics as CBOR, for stores and for other processes. Nothing is rounded.
#pragma once

#include <string>
#include <string_view>

#include "ir/space/space.h"
#include "ir/space/value.h"
#include "ir/support/diagnostic.h"

namespace xhs::runtime {

/// The value must hold no instance.
std::string pack(const Value& value);
Value unpack(std::string_view bytes);

/// Places are offsets in the space's files, so they hold only for the same text.
Value as_value(const Diagnostics& diagnostics, const Space& space);
Diagnostics as_diagnostics(const Value& value, const Space& space);

}  // namespace xhs::runtime
