// From a `model` instance to its struct.
#pragma once

#include <optional>

#include "ir/design/model.h"
#include "ir/space/value.h"

namespace xhs::inline ir {

/// Reads a `model` instance and checks that its fields agree with each other.
Model read_model(Object& model);

/// The value of a field that is computed from the others when it is left out; nothing for any other field.
std::optional<Value> derived_model_field(Object& model, std::string_view name);

}  // namespace xhs::inline ir
