#include "ir/space/record.h"

#include <bit>

#include "ir/space/fields.h"

namespace xhs::inline ir {
namespace {

void* member_of(void* record, const Field& field) { return static_cast<char*>(record) + field.slot.offset; }
const void* member_of(const void* record, const Field& field) {
  return static_cast<const char*>(record) + field.slot.offset;
}

Value value_in(const Value& from, const Field& field) {
  if (Object* instance = from.object()) return instance->home->input(*instance, field.name);
  if (from.none()) return field.fallback;
  const Value* entry = from.map()->field(field.name);
  return entry != nullptr ? *entry : Value();
}

Definition definition_of(std::span<const Definition> definitions, std::string_view name) {
  const auto found = std::ranges::find_if(definitions, [&](Definition own) { return own.member->name == name; });
  return found == definitions.end() ? Definition{} : *found;
}

}  // namespace

void read_field(const Field& field, void* record, const Value& value, Object* owner) {
  if (value.none()) return;
  if (field.most > 0 && owner != nullptr && value.number() != nullptr && value.number()->value > real(field.most)) {
    throw Failure(
        fault_in(*owner, field.name, Code::Limit, text("`{}` may be at most {}", field.name, grouped(field.most))));
  }
  field.slot.access->read(member_of(record, field), value, {owner, &field});
}

void read_fields(const Fields& fields, void* record, const Value& from) {
  for (const Field& field : fields) {
    if (field.slot.access != nullptr) read_field(field, record, value_in(from, field), from.object());
  }
}

void bind_fields(Object& instance, std::span<const Definition> definitions, void* record,
                 llvm::function_ref<bool(const Field&)> wanted) {
  for (const Field& field : instance.schema->fields) {
    if (field.slot.access == nullptr || !wanted(field)) continue;
    read_field(field, record, instance.home->input(instance, field, definition_of(definitions, field.name)), &instance);
  }
}

void describe_origin(Object& instance, std::span<const Definition> definitions, Declared& record) {
  record.name = instance.name();
  record.origin = {place_of(instance), instance.label(), instance.chain(), {}, instance.declaration() == nullptr};
  for (const Definition definition : definitions) {
    const Field* field = instance.schema->find(definition.member->name);
    if (field != nullptr && field->slot.access != nullptr && definition.member->sets_field())
      record.origin.settings.push_back({field->slot.offset, field->name, definition.member->at});
  }
  // And those that are arguments, as in `rack(max_power = 50 kW)`.
  const Object* bare = &instance;
  while (bare->base != nullptr) bare = bare->base;
  for (std::size_t i = 0; among(instance.kind(), kHardware | only(Kind::Workload)) && i < bare->arguments.size(); ++i) {
    const Field& field = instance.schema->fields[i];
    if (bare->arguments[i] && field.slot.access != nullptr && !definition_of(definitions, field.name))
      record.origin.settings.push_back({field.slot.offset, field.name, bare->at});
  }
}

void bind_declared(Object& instance, Declared& record) {
  const std::vector<Definition> definitions = instance.home->members(instance);
  describe_origin(instance, definitions, record);
  bind_fields(instance, definitions, &record, [](const Field&) { return true; });
}

std::optional<Value> write_field(const Field& field, const void* record) {
  Value value = field.slot.access->write(member_of(record, field));
  return value.none() && !field.nullable ? std::nullopt : std::optional(std::move(value));
}

Map write_fields(const Fields& fields, const void* record) {
  Map map;
  for (const Field& field : fields) {
    if (field.slot.access == nullptr) continue;
    if (std::optional<Value> value = write_field(field, record)) map.add(field.key, std::move(*value));
  }
  return map;
}

Hash hash_declared(Hash seed, const Fields& fields, const Declared& record) {
  Hash written = 0;  // a sum, since their order does not matter
  for (const Origin::Setting& setting : record.origin.settings) written += scramble(setting.offset);
  return hash_fields(mix(mix_text(seed, record.name), written), fields, &record);
}

Hash hash_fields(Hash seed, const Fields& fields, const void* record) {
  for (const Field& field : fields) {
    if (field.slot.access != nullptr) seed = field.slot.access->hash(seed, member_of(record, field));
  }
  return seed;
}

Hash hash_value(Hash seed, const Value& value) {
  enum Tag : Hash { kNone, kBool, kNumber, kChoice, kString, kList, kMap };
  if (const bool* truth = value.boolean()) return mix(mix(seed, kBool), *truth ? 1 : 0);
  if (const Number* number = value.number())
    return mix(mix_real(mix(seed, kNumber), number->value), std::bit_cast<Hash>(number->dimension));
  if (const Choice* choice = value.choice()) return mix_text(mix(seed, kChoice), choice->name);
  if (const std::string* string = value.string()) return mix_text(mix(seed, kString), *string);
  if (const List* list = value.list()) {
    for (const List::Run& run : list->runs()) seed = mix(hash_value(seed, run.value), run.count);
    return mix(mix(seed, kList), list->size());
  }
  if (const Map* map = value.map()) {
    for (const auto& [key, entry] : map->entries()) seed = hash_value(hash_value(seed, key), entry);
    return mix(mix(seed, kMap), map->entries().size());
  }
  return mix(seed, kNone);
}

}  // namespace xhs::inline ir
