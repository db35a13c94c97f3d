// The vocabulary that the files of this folder write the table in.
#pragma once

#include <deque>

#include "ir/space/schema.h"

namespace xhs::inline ir::table {

using Schemas = std::deque<Schema>;

void add_hardware(Schemas& schemas);
void add_topologies(Schemas& schemas);
void add_calibrations(Schemas& schemas);
void add_workloads(Schemas& schemas);

template <class Q>
Field quantity(std::string_view name, std::string_view doc) {
  return {name, Type::number(Q::kDimension), doc};
}
inline Field number(std::string_view name, std::string_view doc) { return {name, Type::number(), doc}; }
inline Field whole(std::string_view name, std::string_view doc) { return {name, Type::of(Type::Tag::Int), doc}; }
inline Field flag(std::string_view name, std::string_view doc) { return {name, Type::of(Type::Tag::Bool), doc}; }
inline Field string(std::string_view name, std::string_view doc) { return {name, Type::of(Type::Tag::String), doc}; }
inline Field anything(std::string_view name, std::string_view doc) { return {name, Type::of(Type::Tag::Any), doc}; }
inline Field one_of(std::string_view name, Choices set, std::string_view doc) {
  return {name, Type::choice(std::move(set)), doc};
}
inline Field instance(std::string_view name, Kind kind, std::string_view doc) {
  return {name, Type::object(only(kind)), doc};
}
inline Field list_of(Field field) {
  field.type = Type::list(field.type);
  return field;
}
inline Field share(std::string_view name, double fallback, std::string_view doc) {
  return number(name, doc).within(Bound::Share).otherwise(fallback);
}
inline Field efficiency(std::string_view name, double fallback, std::string_view doc) {
  return number(name, doc).within(Bound::PositiveShare).otherwise(fallback);
}

/// Appends `more`. A field that is already there is replaced.
Fields operator+(Fields fields, const Fields& more);

/// Adds a schema, with the `source` field that every declaration may carry.
const Schema* add(Schemas& schemas, Schema schema);

}  // namespace xhs::inline ir::table
