// The half of type checking that needs values: wholeness, bounds, and whatever the static type left open.
#include <cmath>

#include "ir/space/object.h"
#include "ir/space/operators.h"
#include "ir/support/units.h"

namespace xhs::inline ir {
namespace {

using Tag = Type::Tag;

[[noreturn]] void mismatch(const Value& value, const Type& type, Location at, std::string_view what) {
  const Code code = value.number() != nullptr && type.numeric() ? Code::Dimension : Code::Type;
  fail(code, at, text("`{}` must be {}, but this is {}", what, type.phrase(), describe(value)));
}

Value coerce_list(const Value& value, const Type& type, Location at, Coercion how) {
  how.nullable = true;
  List list;
  if (const Selection* selection = value.selection()) {
    if (how.keep_places) return value;
    for_each_run(*selection->pattern,
                 [&](Object& part, Count count) { list.add(coerce(&part, *type.element, at, how), count); });
    return list;
  }
  if (value.domain() != nullptr) return value;
  if (value.list() == nullptr) mismatch(value, type, at, how.what);
  if (type.element->open()) return value;
  for (const List::Run& run : value.list()->runs()) list.add(coerce(run.value, *type.element, at, how), run.count);
  return list;
}

void check_bound(const Value& value, const Field& field, Location at) {
  if (value.domain() != nullptr) fail(Code::Type, at, text("`{}` cannot be {}", field.name, describe(value)));
  if (const List* list = value.list()) {
    for (const List::Run& run : list->runs()) {
      if (run.value.none() && !field.nullable && !field.type.open())
        mismatch(run.value, field.type.innermost(), at, field.name);
      check_bound(run.value, field, at);
    }
  } else if (const Map* map = value.map()) {
    for (const auto& [key, entry] : map->entries()) check_bound(entry, field, at);
  } else if (const Number* number = value.number()) {
    const double x = number->value;
    const auto need = [&](bool holds, std::string_view range) {
      if (!holds) fail(Code::Range, at, text("`{}` is {}, but must be {}", field.name, show(value), range));
    };
    // Far beyond any real figure, and near enough to 1 that products of a few do not overflow.
    need(std::abs(x) <= 1e60, "at most 1e60 in base units");
    need(x <= 0 || x >= 1e-60 || field.bound == Bound::NonNegative || field.bound == Bound::Share,
         "at least 1e-60 in base units");
    switch (field.bound) {
      case Bound::NonNegative: need(x >= 0, "at least 0"); break;
      case Bound::Positive: need(x > 0, "more than 0"); break;
      case Bound::Share: need(x >= 0 && at_most(x, 1), "from 0 to 1"); break;
      case Bound::PositiveShare: need(x > 0 && at_most(x, 1), "more than 0 and at most 1"); break;
      case Bound::AtLeastOne: need(at_most(1, x), "at least 1"); break;
    }
  }
}

}  // namespace

Value coerce(const Value& value, const Type& type, Location at, const Coercion& how) {
  if (type.open() || (value.none() && (how.nullable || type.is(Tag::None)))) return value;
  bool fits = false;
  switch (type.tag) {
    case Tag::Bool: fits = value.boolean() != nullptr; break;
    case Tag::String: fits = value.string() != nullptr; break;
    case Tag::Int:
      if (const Number* n = value.number(); n != nullptr && n->dimension.plain() && std::abs(n->value) < 1e15 &&
                                            real(static_cast<Count>(n->value)) == n->value)
        return static_cast<Count>(n->value);
      return whole_number(value, at, text("`{}`", how.what));
    case Tag::Number: fits = value.number() != nullptr && value.number()->dimension == type.dimension; break;
    case Tag::Choice: fits = value.choice() != nullptr && type.choices.contains(value.choice()->name); break;
    case Tag::Port: fits = value.selection() != nullptr; break;
    case Tag::List: return coerce_list(value, type, at, how);
    case Tag::Object:
      // A template's parts may be replaced by more or fewer, and a chosen plan is a record.
      if (how.keep_places && (value.selection() != nullptr || value.map() != nullptr)) return value;
      if (value.object() == nullptr || !among(value.object()->kind(), type.kinds)) break;
      return value.object();
    case Tag::Map: {
      if (value.map() == nullptr) break;
      Map map;
      for (const auto& [key, entry] : value.map()->entries()) {
        map.add(!type.choices.empty() ? coerce(key, Type::choice(type.choices), at, {how.what}) : key,
                coerce(entry, *type.element, at, {how.what}));
      }
      return map;
    }
    default: break;
  }
  if (!fits) mismatch(value, type, at, how.what);
  return value;
}

Value coerce(const Value& value, const Field& field, Location at) {
  if (field.drawn && value.object() != nullptr)
    return coerce(value, Type::object(only(Kind::Distribution)), at, {field.name});
  const bool several = field.searchable && value.list() != nullptr;
  if (several && value.list()->size() == 0)
    fail(Code::Range, at, text("`{}` has no {}", field.name, field.windowed ? "windows" : "values to choose among"));
  const bool by_role = !field.roles.empty() && value.map() != nullptr;
  const Type& type = several ? Type::list(field.type) : by_role ? Type::map(field.roles, field.type) : field.type;
  Value result = coerce(value, type, at, {field.name, field.nullable});
  check_bound(result, field, at);
  return result;
}

}  // namespace xhs::inline ir
