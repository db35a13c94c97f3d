// Reading an instance's fields by name, for the code that binds them. The evaluator has checked types and bounds.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <optional>
#include <type_traits>

#include "ir/space/evaluator.h"

namespace xhs::inline ir {

template <class T>
T convert(const Value& value) {
  if constexpr (std::is_same_v<T, Value>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool>) {
    return *value.boolean();
  } else if constexpr (std::is_same_v<T, Count>) {
    return std::llround(value.number()->value);
  } else if constexpr (std::is_same_v<T, Object*>) {
    return value.object();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return *value.string();
  } else {
    return T{value.number()->value};
  }
}

/// A field that is required or has a default.
template <class T>
T read(Object& object, std::string_view name) {
  return convert<T>(object.home->input(object, name));
}

/// A field that may be left out or `none`.
template <class T>
std::optional<T> read_optional(Object& object, std::string_view name) {
  const Value value = object.home->input(object, name);
  return value.none() ? std::nullopt : std::optional<T>(convert<T>(value));
}

/// Where the field is set; failing that, where the instance is declared.
Location place_of(Object& object, std::string_view name = {});

/// An error about an instance, placed at one of its fields, with the chain of instantiation.
Diagnostic fault_in(Object& object, std::string_view name, Code code, std::string message, std::string help = {});

/// Evaluates everything that the instance sets, checks that nothing required is missing, and does the same for the
/// instances in its fields and ports. Each is added to `done`, and one that is there already is skipped.
using ObjectSet = llvm::SetVector<Object*>;
void force_fields(Object& object, ObjectSet& done);

}  // namespace xhs::inline ir
