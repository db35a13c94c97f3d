#include "ir/space/schema.h"

#include <algorithm>

#include "ir/space/tables/table.h"

namespace xhs::inline ir {

Fields operator+(Fields fields, const Fields& more) {
  for (const Field& field : more) {
    std::erase_if(fields, [&](const Field& old) { return old.name == field.name; });
    fields.push_back(field);
  }
  return fields;
}

const Schema* table::add(Schemas& schemas, Schema schema) {
  const auto is_detail = [](const Field& field) { return field.role == Role::Detail; };
  std::ranges::copy_if(schema.fields, std::back_inserter(schema.details), is_detail);
  std::erase_if(schema.fields, is_detail);
  if (among(schema.kind, kDeclarable) && schema.find("source") == nullptr)
    schema.fields.push_back({"source", Type::of(Type::Tag::String), kSourceDoc});
  return &schemas.emplace_back(std::move(schema));
}

Fields table::computed(Fields fields) {
  for (Field& field : fields) field.slot = {};
  return fields;
}

const Field* Schema::find(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

std::vector<std::string_view> Schema::field_names() const {
  std::vector<std::string_view> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

const std::vector<const Schema*>& all_schemas() {
  static table::Schemas schemas;
  static const std::vector<const Schema*> all = [] {
    table::add_hardware(schemas);
    table::add_packages(schemas);
    table::add_topologies(schemas);
    table::add_calibrations(schemas);
    table::add_blocks(schemas);
    table::add_models(schemas);
    table::add_workloads(schemas);
    std::vector<const Schema*> pointers;
    for (const Schema& schema : schemas) pointers.push_back(&schema);
    return pointers;
  }();
  return all;
}

const Schema* find_schema(std::string_view name) {
  const auto found = std::ranges::find(all_schemas(), name, &Schema::name);
  return found == all_schemas().end() ? nullptr : *found;
}

const Schema* schema_of(Kind kind) {
  const Schema* schema = find_schema(kind_name(kind));
  return schema != nullptr && schema->kind == kind ? schema : nullptr;
}

}  // namespace xhs::inline ir
