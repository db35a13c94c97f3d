// Operations on values, and the checks that wait until a design is bound. Each throws a located Failure.
#pragma once

#include "ir/space/schema.h"
#include "ir/space/value.h"
#include "ir/support/source.h"

namespace xhs::inline ir {

/// Any binary operator but `and` and `or`.
Value operate(std::string_view op, const Value& a, const Value& b, Location at);

/// `step` is `none` where it was left out.
List range(const Value& first, const Value& last, const Value& step, bool inclusive, Location at);

/// `list[i]`, `list[indices]` or `map[key]`. A negative index counts from the end.
Value index(const Value& owner, const Value& position, Location at);

bool truth(const Value& value, Location at);
Number numeric(const Value& value, Location at);
Count whole_number(const Value& value, Location at, std::string_view what);
/// Refuses an overflow or a NaN.
Number finite(Number number, Location at);
void same_dimension(std::string_view verb, const Number& a, const Number& b, Location at);

/// The elements of a list, or the single places of a selection.
List elements(const Value& value, Location at);

/// Appends `copies` copies of a value, spreading lists and skipping `none`.
void append_flat(List& list, const Value& value, Count copies, Location at);

/// One selection if the list holds nothing but places in one instance; otherwise the list.
Value merge_selections(List list);

/// The places in `root` that a selection or a list of selections names.
Pattern places_in(const Object& root, const Value& value, Location at);

struct Coercion {
  std::string_view what;
  bool nullable = false;
  bool keep_places = false;  ///< a selection stays one, rather than becoming the instances that it selects
};

/// The value as one of `type`.
Value coerce(const Value& value, const Type& type, Location at, const Coercion& how);
/// The value as one for `field`, within its bounds.
Value coerce(const Value& value, const Field& field, Location at);

}  // namespace xhs::inline ir
